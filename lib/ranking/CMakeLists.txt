scoring_module(ranking SOURCES ranking.c DEPENDS base)
