scoring_module(state DEPENDS api fleet kube)
