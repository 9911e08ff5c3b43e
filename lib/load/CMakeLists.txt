scoring_module(load DEPENDS ranking)
