# A Service under a traffic split, with the marks that the first release (0367cfd) wrote on its Revisions.
apiVersion: v1
items:
- apiVersion: serving.knative.dev/v1
  kind: Revision
  metadata:
    annotations:
      autoscaling.knative.dev/max-scale: "20"
      autoscaling.knative.dev/min-scale: "15"
      floorcast.io/marks: v=1 instance=former baseline=2 previous=2 floor=20 resets=0
        rise=1798899858
      floorcast.io/share: "15"
    name: web-00001
    namespace: former
    ownerReferences:
    - apiVersion: serving.knative.dev/v1
      controller: true
      kind: Configuration
      name: web
      uid: web
- apiVersion: serving.knative.dev/v1
  kind: Revision
  metadata:
    annotations:
      autoscaling.knative.dev/max-scale: "20"
      autoscaling.knative.dev/min-scale: "5"
      floorcast.io/marks: v=1 instance=former baseline=1 previous=2 floor=20 resets=0
        rise=1798899858
      floorcast.io/share: "5"
    name: web-00002
    namespace: former
    ownerReferences:
    - apiVersion: serving.knative.dev/v1
      controller: true
      kind: Configuration
      name: web
      uid: web
- apiVersion: serving.knative.dev/v1
  kind: Service
  metadata:
    name: web
    namespace: former
  spec:
    template: {}
  status:
    traffic:
    - percent: 75
      revisionName: web-00001
    - percent: 25
      revisionName: web-00002
kind: List
