scoring_module(ranking DEPENDS base proto)
