scoring_program(
  scorectl
  SOURCES commands.c
          fleet.c
          format_fleet.c
          format_ranking.c
          job.c
          main.c
          place.c
          pods.c
          victim_batches.c
          victims.c
          watch.c
  DEPENDS proxy_link kube)
