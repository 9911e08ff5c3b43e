{{- range include "scoring.programs" . | splitList " " }}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
{{ include "scoring.metadata" (list $ . .) }}
spec:
  # Unlike minAvailable, this never blocks a node's drain when there is one replica.
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      {{- include "scoring.selector" (list $ .) | nindent 6 }}
{{- end }}
{{- with .Values.proxy.autoscaling }}
{{- if .enabled }}
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
{{ include "scoring.metadata" (list $ "proxy" "proxy") }}
spec:
  scaleTargetRef:
    apiVersion: apps/v1
    kind: Deployment
    name: {{ include "scoring.name" (list $ "proxy") }}
  minReplicas: {{ .minReplicas }}
  maxReplicas: {{ .maxReplicas }}
  metrics:
    - type: Resource
      resource:
        name: cpu
        target: {type: Utilization, averageUtilization: {{ .targetCPUUtilization }}}
{{- end }}
{{- end }}
