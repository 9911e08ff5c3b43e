{{- /* Ways in from outside the cluster. Both carry gRPC, and so its streams. */}}
{{- $service := include "scoring.name" (list . "proxy") }}
{{- with .Values.ingress }}
{{- if .enabled }}
{{- $nginx := dict
  "nginx.ingress.kubernetes.io/backend-protocol" (empty $.Values.tls.secretName | ternary "GRPC" "GRPCS")
  "nginx.ingress.kubernetes.io/proxy-read-timeout" "3600" }}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
{{ include "scoring.metadata" (list $ "proxy" "proxy" (dict "annotations" (merge (dict) (.annotations | default dict) $nginx))) }}
spec:
  {{- with .className }}
  ingressClassName: {{ quote . }}
  {{- end }}
  # Ingress controllers offer HTTP/2 only over TLS.
  tls:
    - hosts: [{{ quote .host }}]
      {{- with .tlsSecretName }}
      secretName: {{ quote . }}
      {{- end }}
  rules:
    - host: {{ quote .host }}
      http:
        paths:
          - path: /
            pathType: Prefix
            backend:
              service: {name: {{ $service }}, port: {name: api}}
{{- end }}
{{- end }}
{{- with .Values.route }}
{{- if .enabled }}
---
apiVersion: route.openshift.io/v1
kind: Route
{{ include "scoring.metadata" (list $ "proxy" "proxy" (pick . "annotations")) }}
spec:
  {{- with .host }}
  host: {{ quote . }}
  {{- end }}
  to: {kind: Service, name: {{ $service }}}
  port: {targetPort: api}
  # The other terminations carry HTTP/2 only where the router has it turned on.
  tls: {termination: passthrough}
{{- end }}
{{- end }}
