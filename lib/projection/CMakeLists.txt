scoring_module(projection SOURCES projection.c work_size.c DEPENDS capacity)
