{{- if not .Values.keys.secretName }}
{{- $fresh := dict "metrics-username" "metrics" }}
{{- range list "controller-key" "client-key" "admin-key" "metrics-password" }}
{{- $_ := set $fresh . (randAlphaNum 40) }}
{{- end }}
{{- $_ := set $fresh "api-keys" (printf "controller %s\nclient %s\nadmin %s admin\n" (get $fresh "controller-key") (get $fresh "client-key") (get $fresh "admin-key")) }}
{{- $stored := (lookup "v1" "Secret" .Release.Namespace (include "scoring.keysSecret" .)).data }}
{{- /* A render cannot tell a first install from one that has no cluster to look in. */}}
{{- $warning := "helm template and Argo CD make new keys at each render. With those, make this Secret yourself and name it in keys.secretName." }}
{{- /* Without "keep", naming this very Secret in keys.secretName would delete it. */}}
{{- $annotations := dict "helm.sh/resource-policy" "keep" "scoring-proxy/warning" $warning }}
{{- if not $stored }}
# WARNING: {{ $warning }}
{{- end }}
apiVersion: v1
kind: Secret
{{ include "scoring.metadata" (list . "proxy" "keys" (dict "annotations" $annotations)) }}
type: Opaque
data:
  {{- /* What is stored stays as it is, with any key that was added or rotated since. */}}
  {{- if $stored }}
  {{- toYaml $stored | nindent 2 }}
  {{- else }}
  {{- range $entry, $value := $fresh }}
  {{ $entry }}: {{ b64enc $value }}
  {{- end }}
  {{- end }}
{{- end }}
