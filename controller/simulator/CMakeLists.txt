scoring_module(simulator DEPENDS capacity policy)
