scoring_module(admin SOURCES page.c page_ranking.c report.c snapshot.c DEPENDS api)
scoring_embed(admin page.css page_style.inc)
