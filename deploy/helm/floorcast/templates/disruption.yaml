{{- if (.Values.podDisruptionBudget).enabled }}
# Of two replicas one stays up through a drain. A single one never holds up a drain.
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {{- include "floorcast.metadata" . | nindent 2 }}
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: {{- include "floorcast.selector" . | nindent 6 }}
{{- end }}
