{{- /* Rules that span several values, in plainer words than the schema could give. */}}
{{- with .Values }}
{{- /*
YAML has read a number before we see it: 0351500 as 119616, and 1.10 as 1.1. Only a date, or a whole
number from --set, is safe to print back.
*/}}
{{- if and (kindIs "float64" .image.tag) (not (regexMatch "^20[0-9]{2}(0[1-9]|1[0-2])[0-3][0-9]{1,7}$" (toJson .image.tag))) }}
{{- fail (printf "image.tag was read as the number %s, which may not be what you typed: put it in quotes" (toJson .image.tag)) }}
{{- end }}
{{- $prometheus := .prometheus | default dict }}
{{- $capacityFiles := len (compact (list .scheduler.capacity .scheduler.capacityConfigMap $prometheus.url)) }}
{{- if gt $capacityFiles 1 }}
{{- fail "set only one of prometheus.url, scheduler.capacity and scheduler.capacityConfigMap: a capacity file of your own can have a prometheus section" }}
{{- end }}
{{- if not (or .scheduler.url $capacityFiles) }}
{{- if or .controller.enabled (not .disruption.enabled) }}
{{- fail "nothing ranks the clusters: set prometheus.url, scheduler.url, or scheduler.capacity" }}
{{- end }}
{{- end }}
{{- if and .scheduler.capacity (not (regexMatch "(?s)(clusters|prometheus).*:" .scheduler.capacity)) }}
{{- fail "scheduler.capacity must be the text of a capacity file: use --set-file" }}
{{- end }}
{{- if ne (empty $prometheus.url) (empty $prometheus.preset) }}
{{- fail "prometheus.url and prometheus.preset need each other: for queries of your own, use scheduler.capacity" }}
{{- end }}
{{- $basicAuth := $prometheus.basicAuth | default dict }}
{{- $token := or $prometheus.tokenSecretName $prometheus.serviceAccountToken $prometheus.clusterRole }}
{{- if and (not $prometheus.url) (or $prometheus.headers $prometheus.params $basicAuth.username (hasKey $prometheus "ignoreClusters")) }}
{{- fail "prometheus.headers, params, ignoreClusters and basicAuth.username need prometheus.url: a capacity file of your own has those fields itself" }}
{{- end }}
{{- if and $prometheus.url (ne (empty $basicAuth.username) (empty $basicAuth.secretName)) }}
{{- fail "prometheus.basicAuth.username and prometheus.basicAuth.secretName need each other" }}
{{- end }}
{{- if and $prometheus.url $basicAuth.secretName $token }}
{{- fail "give Prometheus either a token or prometheus.basicAuth, not both" }}
{{- end }}
{{- if and (or $token $basicAuth.secretName $prometheus.clientSecretName $prometheus.caConfigMap) (not $capacityFiles) }}
{{- fail "a token, role, password, certificate or CA for Prometheus needs prometheus.url, or a capacity file" }}
{{- end }}
{{- if and $prometheus.tokenSecretName (or $prometheus.serviceAccountToken $prometheus.clusterRole) }}
{{- fail "prometheus.serviceAccountToken and prometheus.clusterRole are for the proxy's own token: leave them out with prometheus.tokenSecretName" }}
{{- end }}
{{- if and (.ingress).enabled (not (.ingress).host) }}
{{- fail "ingress.enabled needs ingress.host" }}
{{- end }}
{{- with .proxy.service }}
{{- if and (ne (.type | default "ClusterIP") "ClusterIP") (not $.Values.tls.secretName) (not .externalTLS) }}
{{- fail (printf "a %s Service with no TLS lets keys leave the cluster in the clear: set tls.secretName, or proxy.service.externalTLS if something in front of it ends TLS" .type) }}
{{- end }}
{{- end }}
{{- range $flag, $_ := pick (.controller.settings | default dict) "spread" "max-watches" }}
{{- fail (printf "scoring-controller has no --%s: remove controller.settings.%s" $flag $flag) }}
{{- end }}
{{- if and (.route).enabled (not .tls.secretName) }}
{{- fail "route.enabled needs tls.secretName: the Route passes TLS through, so that it carries gRPC" }}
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
