scoring_module(
  commands
  SOURCES check.c
          context.c
          decide.c
          leader_check.c
          load.c
          once.c
          plan.c
          progress.c
          run.c
          settings.c
  DEPENDS engine lease report serve simulator)
