scoring_module(capacity SOURCES capacity.c capacity_file.c presets.c prometheus_settings.c
               DEPENDS ranking)
foreach(preset acm kube-prometheus openshift)
  scoring_embed(capacity "presets/${preset}.yaml" "${preset}.inc")
endforeach()
