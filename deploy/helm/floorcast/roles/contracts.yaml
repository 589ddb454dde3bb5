# What the service needs to follow ScalingContracts. Bind it wherever floorcast-discovery is bound.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: floorcast-contracts
rules:
  - apiGroups: [floorcast.io]
    resources: [scalingcontracts]
    verbs: [list, watch]
  - apiGroups: [floorcast.io]
    resources: [scalingcontracts/status]
    verbs: [patch]
  - apiGroups: [""]
    resources: [events]
    verbs: [create]
---
# For teams. Kubernetes adds these two to its own roles admin, edit and view, so they need no binding.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: floorcast-contract-editor
  labels: {rbac.authorization.k8s.io/aggregate-to-edit: "true"}
rules:
  - apiGroups: [floorcast.io]
    resources: [scalingcontracts]
    verbs: [get, list, watch, create, update, patch, delete, deletecollection]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: floorcast-contract-viewer
  labels: {rbac.authorization.k8s.io/aggregate-to-view: "true"}
rules:
  - apiGroups: [floorcast.io]
    resources: [scalingcontracts]
    verbs: [get, list, watch]
