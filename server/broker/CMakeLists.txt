scoring_module(broker SOURCES broker.c DEPENDS cache scheduler serve)
