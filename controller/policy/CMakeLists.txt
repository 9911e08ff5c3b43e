scoring_module(
  policy
  SOURCES balanced.c
          decide.c
          decision.c
          fleet.c
          fleet_view.c
          line.c
          lists.c
          load_model.c
          match.c
          model.c
          pass.c
          patch.c
          placement.c
          ranking_index.c
          reader.c
          record.c
          reorder.c
          settings.c
          spread.c
          template.c
  DEPENDS projection PkgConfig::pcre2)
