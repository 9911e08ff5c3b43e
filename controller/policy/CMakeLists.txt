scoring_module(
  policy
  SOURCES balanced.c
          decide.c
          decision.c
          fleet_view.c
          inventory.c
          line.c
          lists.c
          load_model.c
          location.c
          match.c
          model.c
          objects.c
          pass.c
          patch.c
          ranking_index.c
          reader.c
          record.c
          reorder.c
          settings.c
          spread.c
          template.c
  DEPENDS projection PkgConfig::pcre2)
