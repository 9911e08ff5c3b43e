scoring_module(lease SOURCES election.c lease.c DEPENDS kube io)
