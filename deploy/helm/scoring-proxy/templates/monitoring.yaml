{{- $monitoring := .Values.monitoring }}
{{- range include "scoring.programs" . | splitList " " }}
{{- if $monitoring.serviceMonitor.enabled }}
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
{{ include "scoring.metadata" (list $ . . (pick $monitoring.serviceMonitor "labels")) }}
spec:
  jobLabel: app.kubernetes.io/name
  selector:
    matchLabels:
      {{- include "scoring.selector" (list $ .) | nindent 6 }}
  endpoints:
    - port: metrics
      interval: {{ $monitoring.serviceMonitor.interval }}
      {{- range $field, $value := pick $monitoring.serviceMonitor "relabelings" "metricRelabelings" }}
      {{- if $value }}
      {{- toYaml (dict $field $value) | nindent 6 }}
      {{- end }}
      {{- end }}
      {{- if $monitoring.basicAuth }}
      basicAuth:
        {{- range list "username" "password" }}
        {{ . }}: {name: {{ include "scoring.keysSecret" $ | quote }}, key: metrics-{{ . }}}
        {{- end }}
      {{- end }}
{{- end }}
{{- if $monitoring.alerts.enabled }}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
{{ include "scoring.metadata" (list $ . . (pick $monitoring.alerts "labels")) }}
spec:
  {{- $rules := $.Files.Get (printf "files/%s-alerts.yaml" .) }}
  {{- $rules | replace "docs/operations.md" $monitoring.alerts.runbookUrl | fromYaml | toYaml | nindent 2 }}
{{- end }}
{{- end }}
{{- if $monitoring.dashboard.enabled }}
---
apiVersion: v1
kind: ConfigMap
{{ include "scoring.metadata" (list . "proxy" "dashboard" (pick $monitoring.dashboard "labels")) }}
data:
  scoring-proxy.json: |
    {{- .Files.Get "files/dashboard.json" | nindent 4 }}
{{- end }}
