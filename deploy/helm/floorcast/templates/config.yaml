apiVersion: v1
kind: ConfigMap
metadata: {{- include "floorcast.metadata" . | nindent 2 }}
data:
  floorcast.yaml: | {{- include "floorcast.config" . | nindent 4 }}
{{- if not .Values.tokenSecret }}
{{- $kept := (lookup "v1" "Secret" .Release.Namespace (include "floorcast.name" .)).data | default dict }}
---
apiVersion: v1
kind: Secret
metadata: {{- include "floorcast.metadata" . | nindent 2 }}
data:
  read: {{ $kept.read | default (randAlphaNum 40 | b64enc) }}
  write: {{ $kept.write | default (randAlphaNum 40 | b64enc) }}
{{- end }}
