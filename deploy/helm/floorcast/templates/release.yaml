{{- if .Values.releaseOnUninstall }}
# Gives every baseline back before anything is deleted. It leaves a mark on each target, so a
# replica that is still running cannot raise it again.
apiVersion: batch/v1
kind: Job
metadata:
  name: {{ include "floorcast.name" . }}-release
  namespace: {{ .Release.Namespace }}
  annotations:
    helm.sh/hook: pre-delete
    helm.sh/hook-delete-policy: before-hook-creation,hook-succeeded
spec:
  backoffLimit: 2
  template:
    spec:
      restartPolicy: Never
      {{- include "floorcast.pod" . | nindent 6 }}
        - name: data
          emptyDir: {}
      containers:
        - {{ include "floorcast.container" . | nindent 10 | trim }}
          args: [release, --now, --config=/etc/floorcast/config/floorcast.yaml]
{{- end }}
