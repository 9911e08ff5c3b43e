scoring_module(commands DEPENDS engine lease report serve simulator)
