# Alerts for floorcast. Each runbook is a section of docs/runbook.md.
groups:
  - name: floorcast
    rules:
      - alert: FloorcastStaleData
        expr: max without (instance, pod, kind) (floorcast_problem{kind=~"stale_data|source_failing|no_forecast"})
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.workload }} has no fresh load data, or too little history"
          runbook_url: https://github.com/floorcast/floorcast/blob/main/docs/runbook.md#floorcaststaledata
      - alert: FloorcastPushFailing
        expr: max without (instance, pod, kind) (floorcast_problem{kind=~"push_failing|target_unusable"})
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "The floor of {{ $labels.workload }} does not reach its target"
          runbook_url: https://github.com/floorcast/floorcast/blob/main/docs/runbook.md#floorcastpushfailing
      - alert: FloorcastCeilingAhead
        expr: max without (instance, pod) (floorcast_ceiling_shortfall_replicas)
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.workload }} will meet a ceiling, {{ $value }} replicas short"
          runbook_url: https://github.com/floorcast/floorcast/blob/main/docs/runbook.md#floorcastceilingahead
      - alert: FloorcastObjectiveMissed
        expr: min without (instance, pod) (floorcast_objective_budget_left_ratio < -0.5 and floorcast_enforced == 1)
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.workload }} has been short for far longer than its objective allows, and its budget stands at {{ $value | humanizePercentage }}"
          runbook_url: https://github.com/floorcast/floorcast/blob/main/docs/runbook.md#floorcastobjectivemissed
      - alert: FloorcastFloorNotInEffect
        expr: max without (instance, pod, kind) (floorcast_problem{kind="not_in_effect"})
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "The target of {{ $labels.workload }} does not follow its floor"
          runbook_url: https://github.com/floorcast/floorcast/blob/main/docs/runbook.md#floorcastfloornotineffect
      - alert: FloorcastOtherWriter
        expr: max without (instance, pod, kind) (floorcast_problem{kind="other_writer"})
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: "Something else writes the minimum of {{ $labels.workload }}"
          runbook_url: https://github.com/floorcast/floorcast/blob/main/docs/runbook.md#floorcastotherwriter
      - alert: FloorcastUnclaimedFloor
        expr: max without (instance, pod, kind) (floorcast_problem{kind="unclaimed"})
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.workload }} has left the config, and its target is still raised"
          runbook_url: https://github.com/floorcast/floorcast/blob/main/docs/runbook.md#floorcastunclaimedfloor
      - alert: FloorcastStrandedFloor
        expr: max without (instance, pod, kind) (floorcast_problem{kind="stranded"} or floorcast_stranded_targets > 0)
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "A minimum stays raised, and nothing is bringing it down"
          runbook_url: https://github.com/floorcast/floorcast/blob/main/docs/runbook.md#floorcaststrandedfloor
      - alert: FloorcastPoorForecast
        expr: max without (instance, pod, kind) (floorcast_problem{kind="poor_forecast"})
        for: 6h
        labels: {severity: info}
        annotations:
          summary: "The forecast of {{ $labels.workload }} is poor, or its outside model is not in use"
          runbook_url: https://github.com/floorcast/floorcast/blob/main/docs/runbook.md#floorcastpoorforecast
      - alert: FloorcastNoCycle
        # The first part is a leader that is late, the second an installation that has had no leader of late.
        expr: >
          max without (instance, pod) (
            (time() - floorcast_last_cycle_timestamp_seconds > 3 * floorcast_cycle_interval_seconds + 60) and floorcast_leader == 1
          )
          or (max without (instance, pod) (last_over_time(floorcast_leader[1d])) unless max without (instance, pod) (floorcast_leader) == 1)
        for: 3m
        labels: {severity: critical}
        annotations:
          summary: "floorcast is not setting floors"
          runbook_url: https://github.com/floorcast/floorcast/blob/main/docs/runbook.md#floorcastnocycle
      - alert: FloorcastReloadFailed
        expr: floorcast_config_last_reload_successful == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "floorcast refused its new config, and runs the old one"
          runbook_url: https://github.com/floorcast/floorcast/blob/main/docs/runbook.md#floorcastreloadfailed
      - alert: FloorcastStoreFailing
        expr: floorcast_store_writable == 0 or rate(floorcast_control_write_failures_total[5m]) > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "floorcast cannot write its store"
          runbook_url: https://github.com/floorcast/floorcast/blob/main/docs/runbook.md#floorcaststorefailing
      - alert: FloorcastWorkloadsRefused
        expr: max without (instance, pod) (floorcast_workloads_refused) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value }} fleet members or discovered HPAs get no floor"
          runbook_url: https://github.com/floorcast/floorcast/blob/main/docs/runbook.md#floorcastworkloadsrefused
