scoring_module(figures SOURCES source.c DEPENDS capacity io)
