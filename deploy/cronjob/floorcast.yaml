# floorcast with no long-running process: one cycle every five minutes.
# Apply deploy/rbac first, and bind floorcast-hpa to this account where the HPAs are.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: floorcast
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: floorcast
data:
  floorcast.yaml: |
    cycle: "*/5 * * * *" # the CronJob's schedule, from which the lead follows
    sources:
      main:
        prometheus: {url: "http://prometheus.monitoring:9090"}
    workloads:
      - name: checkout
        signals:
          - query: sum(rate(http_requests_total{app="checkout"}[2m]))
            capacity: 80
        warmup: 3m
        max: 40
        target:
          hpa: {namespace: shop, name: checkout}
---
# Without a volume the floors are still right, but each run reads all its history again.
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: floorcast
spec:
  accessModes: [ReadWriteOnce]
  resources:
    requests: {storage: 1Gi}
---
apiVersion: batch/v1
kind: CronJob
metadata:
  name: floorcast
spec:
  schedule: "*/5 * * * *"
  concurrencyPolicy: Forbid
  startingDeadlineSeconds: 120
  jobTemplate:
    spec:
      backoffLimit: 0 # the next run is the retry
      activeDeadlineSeconds: 280
      template:
        spec:
          serviceAccountName: floorcast
          restartPolicy: Never
          securityContext:
            runAsNonRoot: true
            runAsUser: 65532
            fsGroup: 65532
            seccompProfile: {type: RuntimeDefault}
          containers:
            - name: floorcast
              image: floorcast:latest # built from the Dockerfile
              args: [serve, --once, --config=/etc/floorcast/floorcast.yaml, --data-dir=/var/lib/floorcast]
              securityContext:
                readOnlyRootFilesystem: true
                allowPrivilegeEscalation: false
                capabilities: {drop: [ALL]}
              volumeMounts:
                - {name: config, mountPath: /etc/floorcast, readOnly: true}
                - {name: data, mountPath: /var/lib/floorcast}
          volumes:
            - name: config
              configMap: {name: floorcast}
            - name: data
              persistentVolumeClaim: {claimName: floorcast}
