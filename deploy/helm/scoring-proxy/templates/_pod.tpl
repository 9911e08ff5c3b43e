{{/* What the pods have in common. Each takes (list $ PROGRAM). */}}

{{- define "scoring.podMetadata" -}}
{{- $own := get (first .).Values (last .) -}}
{{ include "scoring.labelsAndAnnotations" (append . (dict "labels" $own.podLabels "annotations" $own.podAnnotations)) }}
{{- end }}

{{- define "scoring.podSpec" -}}
{{- $ := first . -}}
{{- $own := get $.Values (last .) -}}
# A Service's variables could start with SCORING_, and be taken for settings.
enableServiceLinks: false
# No user is named: OpenShift assigns one, and elsewhere the image's own is used.
securityContext:
  runAsNonRoot: true
  seccompProfile:
    type: RuntimeDefault
{{- with $.Values.image.pullSecrets }}
imagePullSecrets:
  {{- range . }}
  - name: {{ quote . }}
  {{- end }}
{{- end }}
{{- range $field, $value := pick $own "priorityClassName" "nodeSelector" "tolerations" "affinity" }}
{{- if $value }}
{{ toYaml (dict $field $value) }}
{{- end }}
{{- end }}
{{- end }}

{{- define "scoring.replicaSpec" -}}
{{- $selector := include "scoring.selector" . -}}
serviceAccountName: {{ include "scoring.name" . }}
{{ include "scoring.podSpec" . }}
topologySpreadConstraints:
  {{- range $key := list "kubernetes.io/hostname" "topology.kubernetes.io/zone" }}
  - topologyKey: {{ $key }}
    maxSkew: 1
    whenUnsatisfiable: ScheduleAnyway
    labelSelector:
      matchLabels:
        {{- $selector | nindent 8 }}
  {{- end }}
{{- with (get (first .).Values (last .)).extraInitContainers }}
initContainers:
  {{- toYaml . | nindent 2 }}
{{- end }}
{{- end }}

{{- define "scoring.container" -}}
{{- $ := first . -}}
{{- $own := get $.Values (last .) -}}
{{- $image := $.Values.image -}}
{{- $tag := hasKey $image "tag" | ternary (include "scoring.text" $image.tag) "" -}}
{{- $version := print ":" ($tag | default $.Chart.AppVersion) -}}
name: {{ last . }}
image: {{ print $image.repository ($image.digest | empty | ternary $version (print "@" $image.digest)) | quote }}
imagePullPolicy: {{ $image.pullPolicy }}
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities:
    drop: [ALL]
terminationMessagePolicy: FallbackToLogsOnError
resources:
  {{- toYaml ($own.resources | default dict) | nindent 2 }}
command: [scoring-{{ last . }}]
{{- end }}

{{- /* Takes a port's name. */}}
{{- define "scoring.probes" -}}
livenessProbe:
  httpGet: {path: /healthz, port: {{ . }}}
  periodSeconds: 10
  timeoutSeconds: 5
readinessProbe:
  httpGet: {path: /readyz, port: {{ . }}}
  periodSeconds: 5
  timeoutSeconds: 3
{{- end }}

{{- define "scoring.args" -}}
{{- range $flag, $value := (get (first .).Values (last .)).settings }}
- {{ printf "--%s=%s" $flag (include "scoring.text" $value) | quote }}
{{- end }}
{{- end }}

{{- define "scoring.env" -}}
{{- $ := first . -}}
{{- if $.Values.monitoring.basicAuth }}
{{- range list "username" "password" }}
- name: METRICS_{{ upper . }}
  valueFrom:
    secretKeyRef: {name: {{ include "scoring.keysSecret" $ | quote }}, key: metrics-{{ . }}}
{{- end }}
{{- end }}
{{- with (get $.Values (last .)).env }}
{{ toYaml . }}
{{- end }}
{{- end }}

{{/* Takes a list of the user's own, which may be absent, and continues one of the chart's. */}}
{{- define "scoring.extra" -}}
{{ with . }}{{ toYaml . }}{{ end }}
{{- end }}

{{/* Takes a setting's value. Helm alone would print a million as 1e+06. */}}
{{- define "scoring.text" -}}
{{ kindIs "string" . | ternary . (toJson .) }}
{{- end }}

{{/*
Sources of a projected volume. Keys come as files, and never by subPath, so that kubelet updates
them and the programs reread them.
*/}}

{{/* Takes (list NAME ENTRY PATH). */}}
{{- define "scoring.secretFile" -}}
- secret:
    name: {{ index . 0 | quote }}
    items: [{key: {{ index . 1 | quote }}, path: {{ index . 2 }}}]
{{- end }}

{{- define "scoring.configMapFile" -}}
- configMap:
    name: {{ index . 0 | quote }}
    items: [{key: {{ index . 1 | quote }}, path: {{ index . 2 }}}]
{{- end }}

{{/* Takes a Secret's name. */}}
{{- define "scoring.certificateFiles" -}}
- secret:
    name: {{ quote . }}
    items: [{key: tls.crt, path: tls.crt}, {key: tls.key, path: tls.key}]
{{- end }}

{{/* Takes .Values.tls. */}}
{{- define "scoring.caFile" -}}
{{- if .caConfigMap -}}
{{ include "scoring.configMapFile" (list .caConfigMap .caKey "ca.crt") }}
{{- else -}}
{{ include "scoring.secretFile" (list .secretName .caKey "ca.crt") }}
{{- end -}}
{{- end }}
