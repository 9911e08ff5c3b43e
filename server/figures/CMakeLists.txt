scoring_module(figures DEPENDS capacity io)
