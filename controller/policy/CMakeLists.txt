scoring_module(
  policy
  SOURCES decide.c
          fleet.c
          fleet_view.c
          line.c
          lists.c
          match.c
          model.c
          pass.c
          patch.c
          placement.c
          ranking_index.c
          reader.c
          record.c
          settings.c
          spread.c
          template.c
  DEPENDS projection PkgConfig::pcre2)
