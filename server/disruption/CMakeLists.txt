scoring_module(
  disruption
  SOURCES actions.c
          answer_extenders.c
          answer_victims.c
          budget.c
          budget_store.c
          disruption.c
          extender.c
          filter.c
          outline.c
          pod.c
          pod_json.c
          routes.c
          selector.c
  DEPENDS api kube proto ranking serve)
