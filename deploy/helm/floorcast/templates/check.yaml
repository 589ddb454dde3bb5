{{- if .Values.checkOnUpgrade }}
{{- $checking := dict "Values" .Values "Release" .Release "Chart" .Chart "Checking" true }}
# The schema of the values finds a wrong key. This finds a wrong value, before anything is changed.
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ include "floorcast.name" . }}-check
  namespace: {{ .Release.Namespace }}
  annotations:
    helm.sh/hook: pre-upgrade
    helm.sh/hook-weight: "-1"
    helm.sh/hook-delete-policy: before-hook-creation,hook-succeeded,hook-failed
data:
  floorcast.yaml: | {{- include "floorcast.config" . | nindent 4 }}
---
apiVersion: batch/v1
kind: Job
metadata:
  name: {{ include "floorcast.name" . }}-check
  namespace: {{ .Release.Namespace }}
  annotations:
    helm.sh/hook: pre-upgrade
    helm.sh/hook-delete-policy: before-hook-creation,hook-succeeded
    helm.sh/hook-output-log-policy: hook-failed
spec:
  backoffLimit: 0
  ttlSecondsAfterFinished: 3600
  template:
    spec:
      restartPolicy: Never
      {{- include "floorcast.pod" $checking | nindent 6 }}
        - name: data
          emptyDir: {}
      containers:
        - {{ include "floorcast.container" . | nindent 10 | trim }}
          args: [check, --offline, --config=/etc/floorcast/config/floorcast.yaml]
{{- end }}
