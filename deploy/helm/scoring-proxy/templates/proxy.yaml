{{- $proxy := list . "proxy" }}
{{- $own := .Values.proxy }}
{{- $scheduler := .Values.scheduler }}
{{- $tls := .Values.tls }}
{{- $drainTime := get ($own.settings | default dict) "shutdown-timeout" | default "15s" }}
{{- /* Helm can read a duration only by adding it to a date. */}}
{{- $drainSeconds := toDate "2006 MST" "1970 UTC" | mustDateModify (toString $drainTime) | unixEpoch }}
apiVersion: v1
kind: ConfigMap
{{ include "scoring.metadata" (append $proxy "proxy") }}
data:
  overrides.yaml: {{ toYaml (dict "drain" (.Values.drain | default list)) | quote }}
  {{- with $scheduler.capacity }}
  capacity.yaml: {{ toJson . }}
  {{- end }}
  {{- if .Values.disruption.enabled }}
  disruption.yaml: {{ toJson .Values.disruption.config }}
  {{- end }}
---
apiVersion: apps/v1
kind: Deployment
{{ include "scoring.metadata" (append $proxy "proxy") }}
spec:
  {{- if not $own.autoscaling.enabled }}
  replicas: {{ $own.replicas }}
  {{- end }}
  strategy:
    rollingUpdate: {maxUnavailable: 0, maxSurge: 1}
  selector:
    matchLabels:
      {{- include "scoring.selector" $proxy | nindent 6 }}
  template:
    metadata:
      {{- include "scoring.podMetadata" $proxy | nindent 6 }}
    spec:
      {{- include "scoring.podSpec" $proxy | nindent 6 }}
      automountServiceAccountToken: {{ .Values.disruption.enabled }}
      terminationGracePeriodSeconds: {{ add $own.preStopSeconds $drainSeconds 15 }}
      containers:
        - {{ include "scoring.container" $proxy | indent 10 | trim }}
          env:
            {{- include "scoring.env" $proxy | trim | nindent 12 }}
          args:
            {{- include "scoring.args" $proxy | trim | nindent 12 }}
            - --listen=:8080
            - --admin-listen=:9090
            - --api-keys-file=/etc/scoring/api-keys
            - --overrides-file=/etc/scoring/overrides.yaml
            {{- with $scheduler.url }}
            - {{ print "--scheduler-url=" . | quote }}
            {{- end }}
            {{- if $scheduler.secretName }}
            - --scheduler-api-key-file=/etc/scoring/scheduler-key
            {{- end }}
            {{- if $scheduler.caConfigMap }}
            - --scheduler-ca=/etc/scoring/scheduler-ca.crt
            {{- end }}
            {{- if $scheduler.capacity }}
            - --capacity-file=/etc/scoring/capacity.yaml
            {{- end }}
            {{- if $tls.secretName }}
            - --tls-cert=/etc/scoring/tls.crt
            - --tls-key=/etc/scoring/tls.key
            {{- end }}
            {{- if $tls.clientSecretName }}
            - --tls-client-ca=/etc/scoring/ca.crt
            {{- end }}
            {{- if .Values.disruption.enabled }}
            - --disruption-config=/etc/scoring/disruption.yaml
            {{- end }}
            {{- if .Values.disruption.extender }}
            - --extender-listen=:8082
            {{- end }}
          ports:
            - {name: api, containerPort: 8080}
            - {name: metrics, containerPort: 9090}
            {{- if .Values.disruption.extender }}
            - {name: extender, containerPort: 8082}
            {{- end }}
          {{- with $own.preStopSeconds }}
          lifecycle:
            preStop:
              {{- if semverCompare ">=1.30.0-0" $.Capabilities.KubeVersion.Version }}
              sleep: {seconds: {{ . }}}
              {{- else }}
              exec: {command: [sleep, {{ quote . }}]}
              {{- end }}
          {{- end }}
          volumeMounts:
            - {name: files, mountPath: /etc/scoring, readOnly: true}
      volumes:
        - name: files
          projected:
            sources:
              - configMap: {name: {{ include "scoring.name" $proxy }}}
              {{- include "scoring.secretFile" (list (include "scoring.keysSecret" .) "api-keys" "api-keys") | nindent 14 }}
              {{- with $scheduler.secretName }}
              {{- include "scoring.secretFile" (list . $scheduler.secretKey "scheduler-key") | nindent 14 }}
              {{- end }}
              {{- with $scheduler.caConfigMap }}
              {{- include "scoring.configMapFile" (list . $scheduler.caKey "scheduler-ca.crt") | nindent 14 }}
              {{- end }}
              {{- with $tls.secretName }}
              {{- include "scoring.certificateFiles" . | nindent 14 }}
              {{- end }}
              {{- if $tls.clientSecretName }}
              {{- include "scoring.caFile" $tls | nindent 14 }}
              {{- end }}
