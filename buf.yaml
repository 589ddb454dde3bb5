version: v2
modules:
  - path: proto
lint:
  use: [STANDARD]
  # KEDA chose the names in this file.
  ignore: [proto/externalscaler]
breaking:
  use: [FILE]
