scoring_module(capacity DEPENDS load)
foreach(preset acm kube-prometheus openshift)
  scoring_embed(capacity "presets/${preset}.yaml" "${preset}.inc")
endforeach()
