scoring_module(admin SOURCES cluster_metrics.c html.c page.c page_fleet.c page_ranking.c proxy_metrics.c snapshot.c
               DEPENDS api figures fleet)
scoring_embed(admin page.css page_style.inc)
