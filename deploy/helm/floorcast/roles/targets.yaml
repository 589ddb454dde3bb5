# What floorcast needs to hold floors. Bind a role with a RoleBinding in each namespace that has
# targets, or with a ClusterRoleBinding for all. docs/targets.md has the commands.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: floorcast-hpa
rules:
  - apiGroups: [autoscaling]
    resources: [horizontalpodautoscalers]
    verbs: [get, list, watch, patch]
  # Readiness and rollouts of what is scaled.
  - apiGroups: [apps]
    resources: [deployments, statefulsets]
    verbs: [list, watch]
  - apiGroups: [argoproj.io]
    resources: [rollouts]
    verbs: [list, watch]
  - apiGroups: [""]
    resources: [pods] # why replicas do not arrive
    verbs: [list]
  - apiGroups: [""]
    resources: [events]
    verbs: [create]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: floorcast-keda
rules:
  - apiGroups: [keda.sh]
    resources: [scaledobjects]
    verbs: [get, list, watch, patch]
  - apiGroups: [apps]
    resources: [deployments, statefulsets]
    verbs: [list, watch]
  - apiGroups: [argoproj.io]
    resources: [rollouts]
    verbs: [list, watch]
  - apiGroups: [""]
    resources: [pods] # why replicas do not arrive
    verbs: [list]
  - apiGroups: [""]
    resources: [events]
    verbs: [create]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: floorcast-knative
rules:
  - apiGroups: [serving.knative.dev]
    resources: [services]
    verbs: [list, watch]
  - apiGroups: [serving.knative.dev]
    resources: [revisions]
    verbs: [get, list, watch, patch]
  - apiGroups: [""]
    resources: [pods] # why replicas do not arrive
    verbs: [list]
  - apiGroups: [""]
    resources: [events]
    verbs: [create]
---
# Knative's version and default bounds. Bind this one in Knative's own namespace only.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: floorcast-knative-settings
rules:
  - apiGroups: [""]
    resources: [configmaps]
    resourceNames: [config-autoscaler]
    verbs: [list, watch]
