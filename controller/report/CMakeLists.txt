scoring_module(report SOURCES dump.c explain.c lineup.c plan.c DEPENDS kube policy)
