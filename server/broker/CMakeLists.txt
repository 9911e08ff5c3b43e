scoring_module(broker DEPENDS cache scheduler serve)
