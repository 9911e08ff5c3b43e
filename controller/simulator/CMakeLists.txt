scoring_module(
  simulator
  SOURCES assume.c
          claims.c
          clusters.c
          page.c
          pools.c
          refill.c
          results.c
          run.c
          scenario.c
          scenario_file.c
          scorer.c
          simulate.c
          strategy.c
          study.c
          world.c
  DEPENDS capacity report)
