scoring_module(kube DEPENDS io)
