{{- /* Rules that span several values, in plainer words than the schema could give. */}}
{{- with .Values }}
{{- if and .scheduler.url .scheduler.capacity }}
{{- fail "set scheduler.url or scheduler.capacity, not both" }}
{{- end }}
{{- if not (or .scheduler.url .scheduler.capacity) }}
{{- if or .controller.enabled (not .disruption.enabled) }}
{{- fail "nothing ranks the clusters: set scheduler.url, or scheduler.capacity for the built-in scheduler" }}
{{- end }}
{{- end }}
{{- if and .scheduler.capacity (not (contains "clusters" .scheduler.capacity)) }}
{{- fail "scheduler.capacity must be the text of a capacity file: use --set-file" }}
{{- end }}
{{- if and (or .scheduler.secretName .scheduler.caConfigMap) (not .scheduler.url) }}
{{- fail "scheduler.secretName and scheduler.caConfigMap need scheduler.url" }}
{{- end }}
{{- if and (or .tls.clientSecretName .tls.caConfigMap) (not .tls.secretName) }}
{{- fail "tls.clientSecretName and tls.caConfigMap need tls.secretName" }}
{{- end }}
{{- if and .disruption.extender (not .disruption.enabled) }}
{{- fail "disruption.extender needs disruption.enabled" }}
{{- end }}
{{- if and .disruption.extender .networkPolicy.enabled (not .networkPolicy.extenderFrom) }}
{{- fail "the extender routes take no key: name their callers in networkPolicy.extenderFrom" }}
{{- end }}
{{- with .proxy.autoscaling }}
{{- if and .enabled (gt (int .minReplicas) (int .maxReplicas)) }}
{{- fail "proxy.autoscaling.minReplicas is above maxReplicas" }}
{{- end }}
{{- end }}
{{- end }}
