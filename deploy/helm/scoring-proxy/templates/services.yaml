{{- $proxy := list . "proxy" }}
apiVersion: v1
kind: Service
{{ include "scoring.metadata" (list . "proxy" "proxy" (pick .Values.proxy.service "annotations")) }}
spec:
  type: {{ .Values.proxy.service.type | default "ClusterIP" }}
  selector:
    {{- include "scoring.selector" $proxy | nindent 4 }}
  ports:
    - name: api
      port: {{ .Values.proxy.service.port }}
      targetPort: api
      appProtocol: {{ empty .Values.tls.secretName | ternary "kubernetes.io/h2c" "https" }}
{{- if .Values.disruption.extender }}
---
apiVersion: v1
kind: Service
{{ include "scoring.metadata" (append $proxy "proxy-extender") }}
spec:
  # One scheduler's calls follow each other, and are quickest on the replica that had the last.
  sessionAffinity: ClientIP
  selector:
    {{- include "scoring.selector" $proxy | nindent 4 }}
  ports:
    - {name: extender, port: 8082, targetPort: extender, appProtocol: http}
{{- end }}
{{- range include "scoring.programs" . | splitList " " }}
---
apiVersion: v1
kind: Service
{{ include "scoring.metadata" (list $ . (print . "-metrics")) }}
spec:
  clusterIP: None
  selector:
    {{- include "scoring.selector" (list $ .) | nindent 4 }}
  ports:
    - {name: metrics, port: 9090, targetPort: metrics, appProtocol: http}
{{- end }}
