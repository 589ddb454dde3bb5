{{- if .Values.serviceMonitor.enabled }}
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata: {{- include "floorcast.metadata" . | nindent 2 }}
    {{- with .Values.serviceMonitor.labels }}{{ toYaml . | nindent 4 }}{{ end }}
spec:
  selector:
    matchLabels: {{- include "floorcast.selector" . | nindent 6 }}
  endpoints:
    - port: api
      scheme: {{ include "floorcast.scheme" . }}
      tlsConfig: {{ toJson .Values.serviceMonitor.tlsConfig }}
      authorization:
        credentials: {name: {{ include "floorcast.tokenSecret" . }}, key: read}
{{- end }}
{{- if (.Values.prometheusRule).enabled }}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata: {{- include "floorcast.metadata" . | nindent 2 }}
    {{- with .Values.prometheusRule.labels }}{{ toYaml . | nindent 4 }}{{ end }}
spec: {{- .Files.Get "rules/alerts.yaml" | nindent 2 }}
{{- end }}
