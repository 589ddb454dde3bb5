# floorcast's config file (docs/config.md). The chart adds the tokens, TLS and leader election,
# and names the instance NAMESPACE-RELEASE unless `instance` is set here.
config:
  sources: {}
  workloads: []

image:
  repository: floorcast # build it from the Dockerfile, and push it where the cluster can pull
  tag: "" # default: the chart's appVersion
  pullSecrets: []

# With 2, another replica takes over within 30 s. Each keeps its own history.
replicas: 1
podDisruptionBudget:
  enabled: true # one replica at a time may be evicted
# Give it a high one: when nodes run short, floorcast should not be the pod that makes room.
priorityClassName: ""

rbac:
  # Any of hpa, keda, knative, discovery and contracts. `config.discovery` adds the last two by itself.
  roles: [hpa]
  # Where the roles are bound. Empty binds them in the whole cluster.
  namespaces: []
  knativeNamespace: knative-serving # where Knative Serving is installed
  # With `config.discovery`, whoever may edit a namespace may also write ScalingContracts in it.
  teamRoles: true

serviceAccount:
  annotations: {} # such as an IAM role, for AWS targets

# A Secret with the keys `read` and `write`. Empty makes the chart generate one, which Argo CD
# would do anew at each sync: name your own there.
tokenSecret: ""
# A kubernetes.io/tls Secret. Empty serves plain HTTP.
tlsSecret: ""

persistence:
  enabled: true # without it, a restart reads its history from the source again
  size: 5Gi
  storageClass: ""

serviceMonitor:
  enabled: false
  labels: {}
  tlsConfig: {}
prometheusRule:
  enabled: false # the alerts of rules/alerts.yaml
  labels: {}

# An upgrade runs `floorcast check --offline` first. Turn it off where the same upgrade creates a
# Secret or a ConfigMap that env, envFrom or volumes name.
checkOnUpgrade: true
# Uninstalling runs `floorcast uninstall` first. Turn it off to leave the floors as they are.
releaseOnUninstall: true

logFormat: json
resources:
  requests: {cpu: 50m, memory: 128Mi}
# For secrets that the config names as ${NAME} or as files.
env: []
envFrom: []
volumes: []
volumeMounts: []
podAnnotations: {}
nodeSelector: {}
tolerations: []
