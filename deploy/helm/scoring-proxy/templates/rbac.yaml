{{- /*
A role and its binding. Takes `root`, `program`, `purpose`, `namespace`, which is empty for the whole
cluster, and either `rules` or the name of an `existing` role.
The name holds the release's namespace, as the role may live outside it.
*/}}
{{- define "scoring.grant" -}}
{{- $program := list .root .program }}
{{- $kind := empty .namespace | ternary "ClusterRole" "Role" }}
{{- $name := printf "%s:%s:%s" .root.Release.Namespace (include "scoring.name" $program) .purpose }}
{{- $metadata := set (include "scoring.labelsAndAnnotations" (append $program dict) | fromYaml) "name" $name }}
{{- with .namespace }}
{{- $_ := set $metadata "namespace" . }}
{{- end }}
{{- if .rules }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}
metadata:
  {{- toYaml $metadata | nindent 2 }}
rules:
  {{- .rules | nindent 2 }}
{{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}Binding
metadata:
  {{- toYaml $metadata | nindent 2 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: {{ $kind }}, name: {{ .existing | default $name | quote }}}
subjects:
  - kind: ServiceAccount
    name: {{ include "scoring.name" $program }}
    namespace: {{ .root.Release.Namespace | quote }}
{{- end }}

{{- define "scoring.handleRules" -}}
- apiGroups: [poolboy.gpte.redhat.com]
  resources: [resourcepools]
  verbs: [list, watch]
- apiGroups: [poolboy.gpte.redhat.com]
  resources: [resourcehandles]
  verbs: [get, list, watch, patch]
- apiGroups: [poolboy.gpte.redhat.com]
  resources: [resourcehandles/status]
  verbs: [patch]
- apiGroups: [""]
  resources: [events]
  verbs: [create]
{{- end }}

{{- define "scoring.subjectRules" -}}
- apiGroups: [anarchy.gpte.redhat.com]
  resources: [anarchysubjects]
  verbs: [get]
{{- end }}

{{- /* RBAC cannot confine `create` to a name. */}}
{{- define "scoring.leaseRules" -}}
- apiGroups: [coordination.k8s.io]
  resources: [leases]
  verbs: [create]
- apiGroups: [coordination.k8s.io]
  resources: [leases]
  resourceNames: [{{ quote .name }}]
  verbs: [get, update]
{{- end }}

{{- define "scoring.keysRules" -}}
- apiGroups: [""]
  resources: [secrets]
  verbs: [create]
{{- end }}

{{- define "scoring.budgetRules" -}}
- apiGroups: [policy]
  resources: [poddisruptionbudgets]
  verbs: [list, watch]
{{- end }}

{{- /*
The proxy makes these ConfigMaps itself. Were the chart to render them, an upgrade or a sync would
put them back as rendered, and lose the drains.
*/}}
{{- define "scoring.stateRules" -}}
- apiGroups: [""]
  resources: [configmaps]
  verbs: [create]
- apiGroups: [""]
  resources: [configmaps]
  resourceNames: [{{ . }}, {{ . }}-reservations, {{ . }}-rankings]
  verbs: [get, list, watch, update]
{{- end }}

{{- range include "scoring.programs" . | splitList " " }}
---
apiVersion: v1
kind: ServiceAccount
{{ include "scoring.metadata" (list $ . . ((get $.Values .).serviceAccount | default dict)) }}
automountServiceAccountToken: false
{{- end }}

{{- with .Values.controller }}
{{- if .enabled }}
{{- $who := dict "root" $ "program" "controller" }}
{{- include "scoring.grant" (merge (dict "purpose" "handles" "namespace" .namespace "rules" (include "scoring.handleRules" .)) $who) }}
{{- include "scoring.grant" (merge (dict "purpose" "lease" "namespace" (include "scoring.leaseNamespace" $) "rules" (include "scoring.leaseRules" .lease)) $who) }}
{{- range .subjectNamespaces | default (list "") }}
{{- include "scoring.grant" (merge (dict "purpose" "subjects" "namespace" . "rules" (include "scoring.subjectRules" .)) $who) }}
{{- end }}
{{- end }}
{{- end }}

{{- with include "scoring.state" . }}
{{- include "scoring.grant" (dict "root" $ "program" "proxy" "purpose" "state" "namespace" $.Release.Namespace "rules" (include "scoring.stateRules" .)) }}
{{- end }}

{{- /* A binding cannot change its role, so its name holds the role's. */}}
{{- with (.Values.prometheus).clusterRole }}
{{- include "scoring.grant" (dict "root" $ "program" "proxy" "purpose" (print "prometheus:" .) "existing" .) }}
{{- end }}

{{- if .Values.disruption.enabled }}
{{- include "scoring.grant" (dict "root" . "program" "proxy" "purpose" "budgets" "rules" (include "scoring.budgetRules" .)) }}
{{- end }}
