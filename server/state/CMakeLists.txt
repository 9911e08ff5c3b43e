scoring_module(state DEPENDS kube)
