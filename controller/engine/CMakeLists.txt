scoring_module(
  engine
  SOURCES apply.c
          engine.c
          events.c
          follower.c
          limiter.c
          queue.c
          ranker.c
          rounds.c
          sets.c
          stats.c
          store.c
          subjects.c
          writer.c
  DEPENDS io kube policy proxy_link)
