scoring_module(report DEPENDS kube policy)
