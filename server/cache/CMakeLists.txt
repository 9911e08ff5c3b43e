scoring_module(cache DEPENDS ranking)
