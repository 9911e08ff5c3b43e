{{- /*
A Job makes the Secret, unless it exists. The chart never renders it, so each render is the same,
and no upgrade, rollback or sync can change a key. The programs' pods wait for it to appear.
*/}}
{{- define "scoring.keysPod" -}}
{{- $proxy := list . "proxy" }}
{{- $own := .Values.proxy -}}
metadata:
  {{- include "scoring.labelsAndAnnotations" (list . "keys" (dict "labels" $own.podLabels "annotations" $own.podAnnotations)) | nindent 2 }}
spec:
  serviceAccountName: {{ include "scoring.name" (list . "keys") }}
  automountServiceAccountToken: true
  restartPolicy: OnFailure
  {{- include "scoring.podSpec" $proxy | nindent 2 }}
  containers:
    - {{ include "scoring.container" $proxy | indent 6 | trim }}
      args: [{{ print "--make-keys=" (include "scoring.keysSecret" .) | quote }}]
      env:
        {{- include "scoring.extra" $own.env | nindent 8 }}
{{- end }}

{{- if not .Values.keys.secretName }}
{{- $pod := include "scoring.keysPod" . }}
---
apiVersion: v1
kind: ServiceAccount
{{ include "scoring.metadata" (list . "keys" "keys") }}
automountServiceAccountToken: false
{{- include "scoring.grant" (dict "root" . "program" "keys" "purpose" "secret" "namespace" .Release.Namespace "rules" (include "scoring.keysRules" .)) }}
---
apiVersion: batch/v1
kind: Job
{{- /* A Job's pod cannot change, so another pod gets another name. */}}
{{ include "scoring.metadata" (list . "keys" (print "keys-" (sha256sum $pod | trunc 8))) }}
spec:
  template:
    {{- $pod | nindent 4 }}
{{- end }}
