{{- $proxy := list . "proxy" }}
{{- $own := .Values.proxy }}
{{- $scheduler := .Values.scheduler }}
{{- $tls := .Values.tls }}
{{- $prometheus := .Values.prometheus | default dict }}
{{- $ownToken := and (not $prometheus.tokenSecretName) (or $prometheus.serviceAccountToken $prometheus.clusterRole) }}
{{- $basicAuth := $prometheus.basicAuth | default dict }}
{{- $state := include "scoring.state" . }}
{{- $shutdownTimeout := get ($own.settings | default dict) "shutdown-timeout" | default "15s" }}
{{- /* Helm can read a duration only by adding it to a date. */}}
{{- $shutdownSeconds := toDate "2006 MST" "1970 UTC" | mustDateModify (toString $shutdownTimeout) | unixEpoch }}
apiVersion: v1
kind: ConfigMap
{{ include "scoring.metadata" (append $proxy "proxy") }}
data:
  overrides.yaml: {{ toYaml (dict "drain" (.Values.drain | default list)) | quote }}
  {{- with $scheduler.capacity }}
  capacity.yaml: {{ toJson . }}
  {{- end }}
  {{- if $prometheus.url }}
  {{- $section := pick $prometheus "url" "preset" "ignoreClusters" }}
  {{- range $field, $value := pick $prometheus "headers" "params" }}
  {{- if $value }}
  {{- $_ := set $section $field $value }}
  {{- end }}
  {{- end }}
  {{- if $basicAuth.secretName }}
  {{- $_ := set $section "basicAuth" (dict "username" $basicAuth.username "passwordFile" "prometheus-password") }}
  {{- end }}
  {{- if $prometheus.clientSecretName }}
  {{- $_ := merge $section (dict "certFile" "prometheus-client.crt" "keyFile" "prometheus-client.key") }}
  {{- end }}
  {{- if or $ownToken $prometheus.tokenSecretName }}
  {{- $_ := set $section "tokenFile" "prometheus-token" }}
  {{- end }}
  {{- if $prometheus.caConfigMap }}
  {{- $_ := set $section "caFile" "prometheus-ca.crt" }}
  {{- end }}
  capacity.yaml: {{ toYaml (dict "prometheus" $section) | quote }}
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
      {{- include "scoring.replicaSpec" $proxy | nindent 6 }}
      automountServiceAccountToken: {{ or .Values.disruption.enabled (not (empty $state)) }}
      terminationGracePeriodSeconds: {{ add $own.preStopSeconds $shutdownSeconds 15 }}
      containers:
        - {{ include "scoring.container" $proxy | indent 10 | trim }}
          {{- include "scoring.probes" "metrics" | nindent 10 }}
          # These are variables so that check finds them under kubectl exec.
          env:
            - {name: SCORING_STATE, value: {{ empty $state | ternary "memory" (print "configmap:" $state) | quote }}}
            - {name: SCORING_API_KEYS_FILE, value: /etc/scoring/api-keys}
            - {name: SCORING_OVERRIDES_FILE, value: /etc/scoring/overrides.yaml}
            {{- with $scheduler.url }}
            - {name: CLUSTER_SCHEDULER_URL, value: {{ quote . }}}
            {{- end }}
            {{- if $scheduler.secretName }}
            - {name: SCORING_SCHEDULER_API_KEY_FILE, value: /etc/scoring/scheduler-key}
            {{- end }}
            {{- if $scheduler.caConfigMap }}
            - {name: SCORING_SCHEDULER_CA, value: /etc/scoring/scheduler-ca.crt}
            {{- end }}
            {{- if or $scheduler.capacity $scheduler.capacityConfigMap $prometheus.url }}
            - {name: SCORING_CAPACITY_FILE, value: /etc/scoring/capacity.yaml}
            {{- end }}
            {{- include "scoring.env" $proxy | trim | nindent 12 }}
          args:
            {{- include "scoring.args" $proxy | trim | nindent 12 }}
            - --listen=:8080
            - --admin-listen=:9090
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
              {{- /* `sleep:` needs Kubernetes 1.30, and `helm template` can only guess the version. */}}
              exec: {command: [sleep, {{ quote . }}]}
          {{- end }}
          volumeMounts:
            - {name: files, mountPath: /etc/scoring, readOnly: true}
            {{- include "scoring.extra" $own.extraVolumeMounts | nindent 12 }}
        {{- include "scoring.extra" $own.extraContainers | nindent 8 }}
      volumes:
        {{- include "scoring.extra" $own.extraVolumes | nindent 8 }}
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
              {{- with $scheduler.capacityConfigMap }}
              {{- include "scoring.configMapFile" (list . ($scheduler.capacityKey | default "capacity.yaml") "capacity.yaml") | nindent 14 }}
              {{- end }}
              {{- with $prometheus.tokenSecretName }}
              {{- include "scoring.secretFile" (list . ($prometheus.tokenKey | default "token") "prometheus-token") | nindent 14 }}
              {{- end }}
              {{- if $ownToken }}
              - serviceAccountToken: {path: prometheus-token}
              {{- end }}
              {{- with $basicAuth.secretName }}
              {{- include "scoring.secretFile" (list . ($basicAuth.passwordKey | default "password") "prometheus-password") | nindent 14 }}
              {{- end }}
              {{- with $prometheus.clientSecretName }}
              {{- include "scoring.secretFile" (list . "tls.crt" "prometheus-client.crt") | nindent 14 }}
              {{- include "scoring.secretFile" (list . "tls.key" "prometheus-client.key") | nindent 14 }}
              {{- end }}
              {{- with $prometheus.caConfigMap }}
              {{- include "scoring.configMapFile" (list . ($prometheus.caKey | default "ca.crt") "prometheus-ca.crt") | nindent 14 }}
              {{- end }}
              {{- with $tls.secretName }}
              {{- include "scoring.certificateFiles" . | nindent 14 }}
              {{- end }}
              {{- if $tls.clientSecretName }}
              {{- include "scoring.caFile" $tls | nindent 14 }}
              {{- end }}
