{{/*
Names and labels. A template that is about one program takes (list $ "proxy") or
(list $ "controller").
*/}}

{{/* Short enough for the longest suffix, "-controller-metrics", to fit in a Service's name. */}}
{{- define "scoring.prefix" -}}
{{- $name := .Release.Name | replace "." "-" -}}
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

{{/* The programs that are installed, for `range splitList " "`. */}}
{{- define "scoring.programs" -}}
proxy{{ if .Values.controller.enabled }} controller{{ end }}
{{- end }}

{{/* The pods' name label is also their Prometheus job, which the alerts and dashboard rely on. */}}
{{- define "scoring.selector" -}}
app.kubernetes.io/name: scoring-{{ last . }}
app.kubernetes.io/instance: {{ (first .).Release.Name | quote }}
{{- end }}

{{- define "scoring.labels" -}}
{{- $ := first . -}}
{{ include "scoring.selector" . }}
app.kubernetes.io/part-of: {{ $.Chart.Name }}
app.kubernetes.io/version: {{ $.Chart.AppVersion | quote }}
app.kubernetes.io/managed-by: {{ $.Release.Service }}
{{- end }}

{{/* Takes (list $ PROGRAM SUFFIX). It ends in the labels, so that a caller can add more. */}}
{{- define "scoring.metadata" -}}
{{- $ := first . -}}
metadata:
  name: {{ include "scoring.name" (list $ (last .)) }}
  namespace: {{ $.Release.Namespace | quote }}
  labels:
    {{- include "scoring.labels" (initial .) | nindent 4 }}
{{- end }}
