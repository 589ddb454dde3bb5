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

rbac:
  # Any of hpa, keda, knative and discovery. `config.discovery` adds discovery by itself.
  roles: [hpa]
  # Where the roles are bound. Empty binds them in the whole cluster.
  namespaces: []
  knativeNamespace: knative-serving # where Knative Serving is installed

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

# Uninstalling runs `floorcast release --now` first. Turn it off to leave the floors as they are.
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
