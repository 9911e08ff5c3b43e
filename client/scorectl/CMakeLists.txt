scoring_program(
  scorectl
  SOURCES commands.c format_ranking.c job.c main.c pods.c victim_batches.c victims.c watch.c
  DEPENDS proxy_link kube)
