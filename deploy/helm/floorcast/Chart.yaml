apiVersion: v2
name: floorcast
description: Forecasts load and raises an autoscaler's minimum just before it arrives
type: application
version: 0.1.0
appVersion: latest
kubeVersion: ">=1.27.0-0"
