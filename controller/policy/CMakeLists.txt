scoring_module(policy DEPENDS model)
