apiVersion: apps/v1
kind: StatefulSet
metadata: {{- include "floorcast.metadata" . | nindent 2 }}
spec:
  replicas: {{ .Values.replicas }}
  serviceName: {{ include "floorcast.name" . }}
  podManagementPolicy: Parallel
  selector:
    matchLabels: {{- include "floorcast.selector" . | nindent 6 }}
  template:
    metadata:
      labels: {{- include "floorcast.selector" . | nindent 8 }}
      annotations:
        # Workloads and sources reload in place. These settings need a restart.
        floorcast.io/fixed-settings: {{ pick .Values.config "instance" "discovery" | toJson | sha256sum }}
        {{- with .Values.podAnnotations }}{{ toYaml . | nindent 8 }}{{ end }}
    spec:
      {{- include "floorcast.pod" . | nindent 6 }}
        {{- if not .Values.persistence.enabled }}
        - name: data
          emptyDir: {}
        {{- end }}
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {{- include "floorcast.selector" . | nindent 14 }}
      containers:
        - {{ include "floorcast.container" . | nindent 10 | trim }}
          args: [serve, --config=/etc/floorcast/config/floorcast.yaml, "--listen=:8080", --log-format={{ .Values.logFormat }}]
          ports: [{name: api, containerPort: 8080}]
          {{- $scheme := include "floorcast.scheme" . | upper }}
          startupProbe:
            httpGet: {path: /healthz, port: api, scheme: {{ $scheme }}}
            periodSeconds: 2
            failureThreshold: 150
          livenessProbe:
            httpGet: {path: /healthz, port: api, scheme: {{ $scheme }}}
            timeoutSeconds: 5
          readinessProbe:
            httpGet: {path: /readyz, port: api, scheme: {{ $scheme }}}
            periodSeconds: 5
            timeoutSeconds: 5
  {{- if .Values.persistence.enabled }}
  volumeClaimTemplates:
    - metadata: {name: data}
      spec:
        accessModes: [ReadWriteOnce]
        {{- with .Values.persistence.storageClass }}
        storageClassName: {{ . }}
        {{- end }}
        resources:
          requests: {storage: {{ .Values.persistence.size }}}
  {{- end }}
