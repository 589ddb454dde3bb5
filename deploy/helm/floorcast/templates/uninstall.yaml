{{- if .Values.releaseOnUninstall }}
# Gives every baseline back, stops the service, and removes what it has left in the cluster.
apiVersion: batch/v1
kind: Job
metadata:
  name: {{ include "floorcast.name" . }}-uninstall
  namespace: {{ .Release.Namespace }}
  annotations:
    helm.sh/hook: pre-delete
    helm.sh/hook-delete-policy: before-hook-creation,hook-succeeded
    helm.sh/hook-output-log-policy: hook-failed
spec:
  backoffLimit: 2
  ttlSecondsAfterFinished: 3600
  template:
    spec:
      restartPolicy: Never
      {{- include "floorcast.pod" . | nindent 6 }}
        - name: data
          emptyDir: {}
      containers:
        - {{ include "floorcast.container" . | nindent 10 | trim }}
          args:
            - uninstall
            - --config=/etc/floorcast/config/floorcast.yaml
            - --statefulset={{ .Release.Namespace }}/{{ include "floorcast.name" . }}
            - --instance={{ include "floorcast.instance" . }}
{{- end }}
