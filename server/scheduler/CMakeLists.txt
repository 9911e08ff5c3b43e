scoring_module(scheduler DEPENDS cache figures io)
