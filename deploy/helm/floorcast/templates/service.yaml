apiVersion: v1
kind: Service
metadata: {{- include "floorcast.metadata" . | nindent 2 }}
spec:
  selector: {{- include "floorcast.selector" . | nindent 4 }}
  ports: [{name: api, port: 8080, targetPort: api}]
