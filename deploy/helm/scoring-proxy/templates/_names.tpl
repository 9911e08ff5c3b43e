{{/*
Names and labels. A template that is about one program takes (list $ "proxy") or
(list $ "controller").

`helm upgrade --reuse-values` keeps the older chart's defaults, so any value that an older chart
lacks may be absent. Read those as (.Values.a).b, and repeat their defaults.
*/}}

{{/* Short enough for the longest suffix, "-controller-metrics", to fit in a Service's name. */}}
{{- define "scoring.prefix" -}}
{{- $name := .Release.Name -}}
{{- if and .Values.nameOverride (not (contains (toString .Values.nameOverride) $name)) -}}
{{- $name = print $name "-" .Values.nameOverride -}}
{{- end -}}
{{- $name = .Values.fullnameOverride | default $name | replace "." "-" -}}
{{- if gt (len $name) 44 -}}
{{- printf "%s-%s" (trunc 35 $name) (sha256sum $name | trunc 8) -}}
{{- else -}}
{{- $name -}}
{{- end -}}
{{- end }}

{{- define "scoring.name" -}}
{{ include "scoring.prefix" (first .) }}-{{ last . }}
{{- end }}

{{- define "scoring.keysSecret" -}}
{{ .Values.keys.secretName | default (include "scoring.name" (list . "keys")) }}
{{- end }}

{{- define "scoring.proxyUrl" -}}
{{- $scheme := ternary "http" "https" (empty .Values.tls.secretName) -}}
{{ $scheme }}://{{ include "scoring.name" (list . "proxy") }}.{{ .Release.Namespace }}.svc:{{ .Values.proxy.service.port }}
{{- end }}

{{- define "scoring.leaseNamespace" -}}
{{ .Values.controller.lease.namespace | default .Release.Namespace }}
{{- end }}

{{/* The ConfigMap that --state names, or nothing if the state is not shared. */}}
{{- define "scoring.state" -}}
{{- if ne (toString (.Values.state).enabled) "false" -}}
{{ include "scoring.name" (list . "state") }}
{{- end -}}
{{- end }}

{{/* The programs that are installed, for `range splitList " "`. */}}
{{- define "scoring.programs" -}}
proxy{{ if .Values.controller.enabled }} controller{{ end }}
{{- end }}

{{/* The pods' name label is also their Prometheus job, which the alerts and dashboard rely on. */}}
{{- define "scoring.selector" -}}
{{- $ := first . -}}
{{- $prefix := include "scoring.prefix" $ -}}
app.kubernetes.io/name: scoring-{{ last . }}
app.kubernetes.io/instance: {{ $.Release.Name | quote }}
{{- /* This keeps two copies in one release apart. A Deployment's selector cannot change, so it is
added only where the Deployment's name changes too. */}}
{{- if ne $prefix (include "scoring.prefix" (dict "Release" $.Release "Values" dict)) }}
scoring-proxy/fullname: {{ quote $prefix }}
{{- end }}
{{- end }}

{{/* Takes (list $ PROGRAM LABELS). The chart's own win over LABELS, and those over commonLabels. */}}
{{- define "scoring.labels" -}}
{{- $ := first . -}}
{{- $own := dict
  "app.kubernetes.io/part-of" ($.Values.nameOverride | default $.Chart.Name)
  "app.kubernetes.io/version" $.Chart.AppVersion
  "app.kubernetes.io/managed-by" $.Release.Service -}}
{{- $selector := include "scoring.selector" (initial .) | fromYaml -}}
{{ merge $selector $own (last . | default dict) ($.Values.commonLabels | default dict) | toYaml }}
{{- end }}

{{/* Takes (list $ PROGRAM MORE), where MORE is a dict that may have `labels` and `annotations`. */}}
{{- define "scoring.labelsAndAnnotations" -}}
{{- $ := first . -}}
{{- $more := last . -}}
labels:
  {{- include "scoring.labels" (append (initial .) $more.labels) | nindent 2 }}
{{- with merge (dict) ($more.annotations | default dict) ($.Values.commonAnnotations | default dict) }}
annotations:
  {{- toYaml . | nindent 2 }}
{{- end }}
{{- end }}

{{/* Takes (list $ PROGRAM SUFFIX), and optionally MORE as above. */}}
{{- define "scoring.metadata" -}}
{{- $ := first . -}}
{{- $more := index (append . dict) 3 -}}
metadata:
  name: {{ include "scoring.name" (list $ (index . 2)) }}
  namespace: {{ $.Release.Namespace | quote }}
  {{- include "scoring.labelsAndAnnotations" (list $ (index . 1) $more) | nindent 2 }}
{{- end }}
