{{- if .Values.controller.enabled }}
{{- $controller := list . "controller" }}
{{- $own := .Values.controller }}
{{- $tls := .Values.tls }}
apiVersion: apps/v1
kind: Deployment
{{ include "scoring.metadata" (append $controller "controller") }}
spec:
  replicas: {{ $own.replicas }}
  selector:
    matchLabels:
      {{- include "scoring.selector" $controller | nindent 6 }}
  template:
    metadata:
      {{- include "scoring.podMetadata" $controller | nindent 6 }}
    spec:
      {{- include "scoring.replicaSpec" $controller | nindent 6 }}
      automountServiceAccountToken: true
      containers:
        - {{ include "scoring.container" $controller | indent 10 | trim }}
          {{- include "scoring.probes" "health" | nindent 10 }}
          # These are variables so that check, plan and explain find them under kubectl exec.
          env:
            - {name: SCORING_PROXY_URL, value: {{ include "scoring.proxyUrl" . | quote }}}
            - {name: SCORING_API_KEY_FILE, value: /etc/scoring/api-key}
            {{- if $tls.secretName }}
            - {name: SCORING_PROXY_CA, value: /etc/scoring/ca.crt}
            {{- end }}
            {{- if $tls.clientSecretName }}
            - {name: SCORING_TLS_CERT, value: /etc/scoring/tls.crt}
            - {name: SCORING_TLS_KEY, value: /etc/scoring/tls.key}
            {{- end }}
            - {name: LEADER_ELECTION_ID, value: {{ quote $own.lease.name }}}
            - {name: SCORING_LEADER_ELECTION_NAMESPACE, value: {{ include "scoring.leaseNamespace" . | quote }}}
            {{- with $own.namespace }}
            - {name: SCORING_NAMESPACE, value: {{ quote . }}}
            {{- end }}
            {{- $policy := pick ($own.settings | default dict) "policy" "claim-size" "scope" "pool-bias" "excluded" }}
            {{- range $flag, $value := dict "policy" $own.policy "claim-size" $own.claimSize }}
            {{- if and $value (not (hasKey $policy $flag)) }}
            {{- $_ := set $policy $flag $value }}
            {{- end }}
            {{- end }}
            {{- range $flag, $value := $policy }}
            - {name: SCORING_{{ $flag | upper | replace "-" "_" }}, value: {{ include "scoring.text" $value | quote }}}
            {{- end }}
            {{- include "scoring.env" $controller | trim | nindent 12 }}
          args:
            {{- include "scoring.args" $controller | trim | nindent 12 }}
            - --health-probe-bind-address=:8081
            - --metrics-bind-address=:9090
          ports:
            - {name: health, containerPort: 8081}
            - {name: metrics, containerPort: 9090}
          volumeMounts:
            - {name: files, mountPath: /etc/scoring, readOnly: true}
            {{- include "scoring.extra" $own.extraVolumeMounts | nindent 12 }}
        {{- include "scoring.extra" $own.extraContainers | nindent 8 }}
      volumes:
        {{- include "scoring.extra" $own.extraVolumes | nindent 8 }}
        - name: files
          projected:
            sources:
              {{- include "scoring.secretFile" (list (include "scoring.keysSecret" .) "controller-key" "api-key") | nindent 14 }}
              {{- if $tls.secretName }}
              {{- include "scoring.caFile" $tls | nindent 14 }}
              {{- end }}
              {{- with $tls.clientSecretName }}
              {{- include "scoring.certificateFiles" . | nindent 14 }}
              {{- end }}
{{- end }}
