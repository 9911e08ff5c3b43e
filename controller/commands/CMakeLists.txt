scoring_module(
  commands
  SOURCES check.c
          context.c
          load.c
          pass.c
          plan.c
          progress.c
          run.c
          settings.c
          vacancy.c
  DEPENDS engine lease report serve simulator)
