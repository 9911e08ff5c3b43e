scoring_module(projection DEPENDS capacity)
