{{- /* Takes (list PORT PEERS). A rule with no peers would admit everyone, so it is left out. */}}
{{- define "scoring.ingress" -}}
{{- with last . -}}
- ports: [{port: {{ first $ }}}]
  from:
    {{- toYaml . | nindent 4 }}
{{- end -}}
{{- end }}

{{- $policy := .Values.networkPolicy }}
{{- if $policy.enabled }}
{{- range include "scoring.programs" . | splitList " " }}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
{{ include "scoring.metadata" (list $ . .) }}
spec:
  podSelector:
    matchLabels:
      {{- include "scoring.selector" (list $ .) | nindent 6 }}
  policyTypes: [Ingress]
  ingress:
    {{- include "scoring.ingress" (list "metrics" $policy.metricsFrom) | nindent 4 }}
    {{- if eq . "proxy" }}
    {{- $controller := dict "matchLabels" (include "scoring.selector" (list $ "controller") | fromYaml) }}
    {{- $callers := append ($policy.apiFrom | default list) (dict "podSelector" $controller) }}
    {{- if ($.Values.route).enabled }}
    {{- $routers := dict "matchLabels" (dict "policy-group.network.openshift.io/ingress" "") }}
    {{- $callers = append $callers (dict "namespaceSelector" $routers) }}
    {{- end }}
    {{- include "scoring.ingress" (list "api" $callers) | nindent 4 }}
    {{- if $.Values.disruption.extender }}
    {{- include "scoring.ingress" (list "extender" $policy.extenderFrom) | nindent 4 }}
    {{- end }}
    {{- end }}
{{- end }}
{{- end }}
