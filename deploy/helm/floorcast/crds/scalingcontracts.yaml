apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: scalingcontracts.floorcast.io
spec:
  group: floorcast.io
  scope: Namespaced
  names: {kind: ScalingContract, listKind: ScalingContractList, plural: scalingcontracts, singular: scalingcontract}
  versions:
    - name: v1alpha1
      served: true
      storage: true
      subresources: {status: {}}
      additionalPrinterColumns:
        - {name: Mode, type: string, jsonPath: .status.mode}
        - {name: Floor, type: integer, jsonPath: .status.floor}
        - {name: Baseline, type: integer, jsonPath: .status.baseline}
        - {name: Objective, type: string, jsonPath: .status.objective}
        - {name: Health, type: string, jsonPath: .status.health}
        - {name: Age, type: date, jsonPath: .metadata.creationTimestamp}
        - {name: Target, type: string, jsonPath: .status.target, priority: 1}
        - {name: Message, type: string, jsonPath: '.status.conditions[?(@.type=="Ready")].message', priority: 1}
      schema:
        openAPIV3Schema:
          description: Asks floorcast to forecast an autoscaler's load, and to raise its minimum just in time.
          type: object
          required: [spec]
          properties:
            status:
              type: object
              properties:
                instance: {type: string, description: The installation of floorcast that follows the contract.}
                target: {type: string, description: The autoscaler of the settings in force.}
                mode: {type: string, description: In shadow mode the floor is only shown.}
                floor: {type: integer, description: The minimum that floorcast has decided on.}
                baseline: {type: integer, description: "The owner's minimum, which floorcast gives back."}
                objective: {type: string, description: "The objective, and whether it is kept."}
                health: {type: string, description: "One of ok, starting, warning, failing and refused."}
                acceptedSpec: {type: string, description: "The last good spec, as JSON. It stays in force through a bad edit."}
                conditions:
                  type: array
                  x-kubernetes-list-type: map
                  x-kubernetes-list-map-keys: [type]
                  items:
                    type: object
                    required: [type, status]
                    properties:
                      type: {type: string}
                      status: {type: string}
                      reason: {type: string}
                      message: {type: string}
                      observedGeneration: {type: integer}
                      lastTransitionTime: {type: string, format: date-time}
            spec:
              description: A workload's settings, in camelCase. Only the target is required.
              # `make generate` writes the rest from the config's types.
              properties:
                autoscaler:
                  properties:
                    before:
                      properties:
                        min:
                          type: integer
                        target:
                          type: number
                      type: object
                    behavior:
                      properties:
                        scaleDown:
                          properties:
                            policies:
                              items:
                                properties:
                                  percent:
                                    type: integer
                                  period:
                                    maxLength: 10000
                                    pattern: ^(0|([0-9]+(\.[0-9]+)?(ms|s|m|h|d|w|y))+)$
                                    type: string
                                  replicas:
                                    type: integer
                                required:
                                - period
                                type: object
                              maxItems: 100
                              type: array
                            select:
                              maxLength: 10000
                              type: string
                            stabilization:
                              maxLength: 10000
                              pattern: ^(0|([0-9]+(\.[0-9]+)?(ms|s|m|h|d|w|y))+)$
                              type: string
                            tolerance:
                              type: number
                          type: object
                        scaleUp:
                          properties:
                            policies:
                              items:
                                properties:
                                  percent:
                                    type: integer
                                  period:
                                    maxLength: 10000
                                    pattern: ^(0|([0-9]+(\.[0-9]+)?(ms|s|m|h|d|w|y))+)$
                                    type: string
                                  replicas:
                                    type: integer
                                required:
                                - period
                                type: object
                              maxItems: 100
                              type: array
                            select:
                              maxLength: 10000
                              type: string
                            stabilization:
                              maxLength: 10000
                              pattern: ^(0|([0-9]+(\.[0-9]+)?(ms|s|m|h|d|w|y))+)$
                              type: string
                            tolerance:
                              type: number
                          type: object
                      type: object
                    idleAfter:
                      maxLength: 10000
                      pattern: ^(0|([0-9]+(\.[0-9]+)?(ms|s|m|h|d|w|y))+)$
                      type: string
                    kind:
                      maxLength: 10000
                      type: string
                    max:
                      type: integer
                    metricDelay:
                      maxLength: 10000
                      pattern: ^(0|([0-9]+(\.[0-9]+)?(ms|s|m|h|d|w|y))+)$
                      type: string
                    min:
                      type: integer
                    target:
                      type: number
                    tolerance:
                      type: number
                  type: object
                baseline:
                  type: integer
                ceilings:
                  items:
                    properties:
                      limit:
                        type: number
                      name:
                        maxLength: 10000
                        type: string
                      perReplica:
                        type: number
                    required:
                    - name
                    - perReplica
                    - limit
                    type: object
                  maxItems: 100
                  type: array
                cpuRequest:
                  type: number
                daysOff:
                  items:
                    maxLength: 10000
                    type: string
                  maxItems: 100
                  type: array
                dropSurges:
                  items:
                    maxLength: 10000
                    type: string
                  maxItems: 100
                  type: array
                events:
                  items:
                    properties:
                      days:
                        maxLength: 10000
                        type: string
                      from:
                        maxLength: 10000
                        type: string
                      like:
                        maxLength: 10000
                        type: string
                      min:
                        type: integer
                      multiplier:
                        type: number
                      name:
                        maxLength: 10000
                        type: string
                      to:
                        maxLength: 10000
                        type: string
                    required:
                    - name
                    type: object
                  maxItems: 100
                  type: array
                exclude:
                  items:
                    properties:
                      from:
                        maxLength: 10000
                        type: string
                      to:
                        maxLength: 10000
                        type: string
                    required:
                    - from
                    - to
                    type: object
                  maxItems: 100
                  type: array
                fall:
                  properties:
                    fraction:
                      type: number
                    hold:
                      maxLength: 10000
                      pattern: ^(0|([0-9]+(\.[0-9]+)?(ms|s|m|h|d|w|y))+)$
                      type: string
                    interval:
                      maxLength: 10000
                      pattern: ^(0|([0-9]+(\.[0-9]+)?(ms|s|m|h|d|w|y))+)$
                      type: string
                  type: object
                goal:
                  maxLength: 10000
                  type: string
                guards:
                  items:
                    properties:
                      blocks:
                        enum:
                        - falls
                        - rises
                        type: string
                      name:
                        maxLength: 10000
                        type: string
                      query:
                        maxLength: 10000
                        type: string
                      source:
                        maxLength: 10000
                        type: string
                    required:
                    - name
                    type: object
                  maxItems: 100
                  type: array
                history:
                  maxLength: 10000
                  pattern: ^(0|([0-9]+(\.[0-9]+)?(ms|s|m|h|d|w|y))+)$
                  type: string
                holidays:
                  maxLength: 10000
                  type: string
                labels:
                  additionalProperties:
                    maxLength: 10000
                    type: string
                  maxProperties: 100
                  type: object
                lead:
                  maxLength: 10000
                  pattern: ^(0|([0-9]+(\.[0-9]+)?(ms|s|m|h|d|w|y))+)$
                  type: string
                max:
                  type: integer
                measureWarmup:
                  type: boolean
                min:
                  type: integer
                mode:
                  enum:
                  - shadow
                  - enforce
                  type: string
                model:
                  maxLength: 10000
                  type: string
                objective:
                  maxLength: 10000
                  pattern: ^9[0-9](\.[0-9]+)? ?%$
                  type: string
                owner:
                  maxLength: 10000
                  type: string
                price:
                  type: number
                quantile:
                  type: number
                replicas:
                  properties:
                    query:
                      maxLength: 10000
                      type: string
                    source:
                      maxLength: 10000
                      type: string
                  type: object
                resources:
                  properties:
                    cores:
                      type: number
                    gpus:
                      type: number
                    memoryGib:
                      type: number
                  type: object
                review:
                  maxLength: 10000
                  type: string
                signals:
                  items:
                    properties:
                      capacity:
                        type: number
                      capacityPer:
                        maxLength: 10000
                        pattern: ^(0|([0-9]+(\.[0-9]+)?(ms|s|m|h|d|w|y))+)$
                        type: string
                      emptyIsZero:
                        type: boolean
                      forecast:
                        properties:
                          ahead:
                            maxLength: 10000
                            pattern: ^(0|([0-9]+(\.[0-9]+)?(ms|s|m|h|d|w|y))+)$
                            type: string
                          p98:
                            maxLength: 10000
                            type: string
                          query:
                            maxLength: 10000
                            type: string
                          source:
                            maxLength: 10000
                            type: string
                        type: object
                      name:
                        maxLength: 10000
                        type: string
                      per:
                        maxLength: 10000
                        pattern: ^(0|([0-9]+(\.[0-9]+)?(ms|s|m|h|d|w|y))+)$
                        type: string
                      query:
                        maxLength: 10000
                        type: string
                      queue:
                        properties:
                          backlog:
                            maxLength: 10000
                            type: string
                          maxWait:
                            maxLength: 10000
                            pattern: ^(0|([0-9]+(\.[0-9]+)?(ms|s|m|h|d|w|y))+)$
                            type: string
                          perMessage:
                            maxLength: 10000
                            pattern: ^(0|([0-9]+(\.[0-9]+)?(ms|s|m|h|d|w|y))+)$
                            type: string
                        type: object
                      source:
                        maxLength: 10000
                        type: string
                      threshold:
                        type: number
                    type: object
                  maxItems: 100
                  type: array
                spare:
                  type: integer
                step:
                  maxLength: 10000
                  pattern: ^(0|([0-9]+(\.[0-9]+)?(ms|s|m|h|d|w|y))+)$
                  type: string
                target:
                  maxProperties: 1
                  minProperties: 1
                  properties:
                    hpa:
                      properties:
                        name:
                          maxLength: 10000
                          type: string
                      required:
                      - name
                      type: object
                    keda:
                      properties:
                        name:
                          maxLength: 10000
                          type: string
                      required:
                      - name
                      type: object
                    knative:
                      properties:
                        name:
                          maxLength: 10000
                          type: string
                      required:
                      - name
                      type: object
                  type: object
                timezone:
                  maxLength: 10000
                  type: string
                utilization:
                  type: number
                warmup:
                  maxLength: 10000
                  pattern: ^(0|([0-9]+(\.[0-9]+)?(ms|s|m|h|d|w|y))+)$
                  type: string
                windows:
                  items:
                    properties:
                      days:
                        maxLength: 10000
                        type: string
                      from:
                        maxLength: 10000
                        type: string
                      min:
                        type: integer
                      name:
                        maxLength: 10000
                        type: string
                      to:
                        maxLength: 10000
                        type: string
                    required:
                    - from
                    - to
                    - min
                    type: object
                  maxItems: 100
                  type: array
                zones:
                  type: integer
              required:
              - target
              type: object
