scoring_module(admin SOURCES report.c snapshot.c DEPENDS api)
