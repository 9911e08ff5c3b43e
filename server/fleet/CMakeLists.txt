scoring_module(fleet DEPENDS api figures load state)
