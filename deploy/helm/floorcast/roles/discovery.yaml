# What `floorcast discover` and the service's discovery need. It only reads. Pods are listed for
# their warm-up and injected sidecars; without that rule, discovery goes by the pod template alone.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: floorcast-discovery
rules:
  - apiGroups: [autoscaling]
    resources: [horizontalpodautoscalers]
    verbs: [list, watch]
  - apiGroups: [keda.sh]
    resources: [scaledobjects]
    verbs: [list, watch]
  - apiGroups: [serving.knative.dev]
    resources: [services]
    verbs: [list, watch]
  # The rules of prometheus-adapter, and the default targets of Knative.
  - apiGroups: [""]
    resources: [configmaps]
    resourceNames: [prometheus-adapter, adapter-config, config-autoscaler]
    verbs: [list]
  - apiGroups: [apps]
    resources: [deployments, statefulsets]
    verbs: [list, watch]
  - apiGroups: [argoproj.io]
    resources: [rollouts]
    verbs: [list, watch]
  - apiGroups: [""]
    resources: [pods]
    verbs: [list]
