scoring_module(disruption DEPENDS api kube proto ranking serve state)
