scoring_module(
  disruption
  SOURCES actions.c
          answer_extenders.c
          answer_victims.c
          budget.c
          disruption.c
          extender.c
          field.c
          filter.c
          guard.c
          outline.c
          pod.c
          pod_json.c
          routes.c
          selector.c
  DEPENDS api kube proto ranking serve)
