scoring_module(
  policy
  SOURCES answer.c
          decide.c
          fleet.c
          line.c
          lists.c
          model.c
          pass.c
          patch.c
          placement.c
          reader.c
          record.c
          settings.c
          spread.c
  DEPENDS ranking)
