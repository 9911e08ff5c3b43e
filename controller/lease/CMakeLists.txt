scoring_module(lease DEPENDS kube io)
