scoring_module(capacity DEPENDS ranking)
foreach(preset acm kube-prometheus openshift)
  scoring_embed(capacity "presets/${preset}.yaml" "${preset}.inc")
endforeach()
