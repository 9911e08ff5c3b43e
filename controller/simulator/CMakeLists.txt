scoring_module(simulator DEPENDS capacity report)
