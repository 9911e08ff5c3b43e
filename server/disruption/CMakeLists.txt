scoring_module(disruption DEPENDS api io kube proto ranking serve state)
