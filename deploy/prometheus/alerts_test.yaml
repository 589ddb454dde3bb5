# Run with: promtool test rules alerts_test.yaml
rule_files: [alerts.yaml]
evaluation_interval: 1m
tests:
  - name: stale data, once for two replicas
    interval: 1m
    input_series:
      - {series: 'floorcast_problem{workload="shop",kind="stale_data",instance="a"}', values: 1x20}
      - {series: 'floorcast_problem{workload="shop",kind="source_failing",instance="b"}', values: 1x20}
    alert_rule_test:
      - {eval_time: 9m, alertname: FloorcastStaleData}
      - eval_time: 11m
        alertname: FloorcastStaleData
        exp_alerts:
          - exp_labels: {workload: shop, severity: warning}
            exp_annotations:
              summary: shop has no fresh load data, or too little history
              runbook_url: https://github.com/floorcast/floorcast/blob/main/docs/runbook.md#floorcaststaledata
  - name: failing pushes
    interval: 1m
    input_series:
      - {series: 'floorcast_problem{workload="shop",kind="push_failing",instance="a"}', values: 1x20}
    alert_rule_test:
      - {eval_time: 4m, alertname: FloorcastPushFailing}
      - eval_time: 6m
        alertname: FloorcastPushFailing
        exp_alerts:
          - exp_labels: {workload: shop, severity: critical}
            exp_annotations:
              summary: The floor of shop does not reach its target
              runbook_url: https://github.com/floorcast/floorcast/blob/main/docs/runbook.md#floorcastpushfailing
  - name: ceiling ahead
    interval: 1m
    input_series:
      - {series: 'floorcast_ceiling_shortfall_replicas{workload="shop"}', values: _x3 4x5}
    alert_rule_test:
      - {eval_time: 1m, alertname: FloorcastCeilingAhead}
      - eval_time: 4m
        alertname: FloorcastCeilingAhead
        exp_alerts:
          - exp_labels: {workload: shop, severity: warning}
            exp_annotations:
              summary: shop will meet a ceiling, 4 replicas short
              runbook_url: https://github.com/floorcast/floorcast/blob/main/docs/runbook.md#floorcastceilingahead
  - name: objective missed
    interval: 1m
    input_series:
      - {series: 'floorcast_objective_budget_left_ratio{workload="shop",instance="a"}', values: 0.1x9 -0.75x40}
      - {series: 'floorcast_objective_budget_left_ratio{workload="blog",instance="a"}', values: -0.2x50}
      - {series: 'floorcast_objective_budget_left_ratio{workload="shadowed",instance="a"}', values: -1x50}
      - {series: 'floorcast_enforced{workload="shop",instance="a"}', values: 1x50}
      - {series: 'floorcast_enforced{workload="blog",instance="a"}', values: 1x50}
      - {series: 'floorcast_enforced{workload="shadowed",instance="a"}', values: 0x50}
    alert_rule_test:
      - {eval_time: 39m, alertname: FloorcastObjectiveMissed}
      - eval_time: 41m
        alertname: FloorcastObjectiveMissed
        exp_alerts:
          - exp_labels: {workload: shop, severity: warning}
            exp_annotations:
              summary: "shop has been short for far longer than its objective allows, and its budget stands at -75%"
              runbook_url: https://github.com/floorcast/floorcast/blob/main/docs/runbook.md#floorcastobjectivemissed
  - name: floor not in effect
    interval: 1m
    input_series:
      - {series: 'floorcast_problem{workload="shop",kind="not_in_effect",instance="a"}', values: 1x20}
    alert_rule_test:
      - {eval_time: 9m, alertname: FloorcastFloorNotInEffect}
      - eval_time: 11m
        alertname: FloorcastFloorNotInEffect
        exp_alerts:
          - exp_labels: {workload: shop, severity: warning}
            exp_annotations:
              summary: The target of shop does not follow its floor
              runbook_url: https://github.com/floorcast/floorcast/blob/main/docs/runbook.md#floorcastfloornotineffect
  - name: another writer
    interval: 1m
    input_series:
      - {series: 'floorcast_problem{workload="shop",kind="other_writer",instance="a"}', values: 1x20}
    alert_rule_test:
      - {eval_time: 1m, alertname: FloorcastOtherWriter}
      - eval_time: 3m
        alertname: FloorcastOtherWriter
        exp_alerts:
          - exp_labels: {workload: shop, severity: warning}
            exp_annotations:
              summary: Something else writes the minimum of shop
              runbook_url: https://github.com/floorcast/floorcast/blob/main/docs/runbook.md#floorcastotherwriter
  - name: unclaimed floor
    interval: 1m
    input_series:
      - {series: 'floorcast_problem{workload="shop",kind="unclaimed",instance="a"}', values: 1x40}
    alert_rule_test:
      - {eval_time: 29m, alertname: FloorcastUnclaimedFloor}
      - eval_time: 31m
        alertname: FloorcastUnclaimedFloor
        exp_alerts:
          - exp_labels: {workload: shop, severity: warning}
            exp_annotations:
              summary: shop has left the config, and its target is still raised
              runbook_url: https://github.com/floorcast/floorcast/blob/main/docs/runbook.md#floorcastunclaimedfloor
  - name: stranded floor
    interval: 1m
    input_series:
      - {series: 'floorcast_problem{workload="shop",kind="stranded",instance="a"}', values: 1x20}
      - {series: 'floorcast_stranded_targets{instance="a"}', values: 2x20}
    alert_rule_test:
      - {eval_time: 14m, alertname: FloorcastStrandedFloor}
      - eval_time: 16m
        alertname: FloorcastStrandedFloor
        exp_alerts:
          - exp_labels: {workload: shop, severity: warning}
            exp_annotations:
              summary: A minimum stays raised, and nothing is bringing it down
              runbook_url: https://github.com/floorcast/floorcast/blob/main/docs/runbook.md#floorcaststrandedfloor
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: A minimum stays raised, and nothing is bringing it down
              runbook_url: https://github.com/floorcast/floorcast/blob/main/docs/runbook.md#floorcaststrandedfloor
  - name: poor forecast
    interval: 1m
    input_series:
      - {series: 'floorcast_problem{workload="shop",kind="poor_forecast",instance="a"}', values: 1x400}
    alert_rule_test:
      - {eval_time: 5h, alertname: FloorcastPoorForecast}
      - eval_time: 361m
        alertname: FloorcastPoorForecast
        exp_alerts:
          - exp_labels: {workload: shop, severity: info}
            exp_annotations:
              summary: The forecast of shop is poor, or its outside model is not in use
              runbook_url: https://github.com/floorcast/floorcast/blob/main/docs/runbook.md#floorcastpoorforecast
  - name: cycles stop after ten minutes
    interval: 1m
    input_series:
      - {series: 'floorcast_leader{job="f",instance="a"}', values: 1x30}
      - {series: 'floorcast_cycle_interval_seconds{job="f",instance="a"}', values: 60x30}
      - {series: 'floorcast_last_cycle_timestamp_seconds{job="f",instance="a"}', values: 0+60x10 600x20}
    alert_rule_test:
      - {eval_time: 14m, alertname: FloorcastNoCycle}
      - eval_time: 19m
        alertname: FloorcastNoCycle
        exp_alerts:
          - exp_labels: {job: f, severity: critical}
            exp_annotations:
              summary: floorcast is not setting floors
              runbook_url: https://github.com/floorcast/floorcast/blob/main/docs/runbook.md#floorcastnocycle
  - name: a failover is quiet, and no replica at all is not
    interval: 1m
    input_series:
      - {series: 'floorcast_leader{job="f",instance="a"}', values: 1x5 stale}
      - {series: 'floorcast_leader{job="f",instance="b"}', values: 0x5 1x14 stale}
    alert_rule_test:
      - {eval_time: 15m, alertname: FloorcastNoCycle}
      - eval_time: 26m
        alertname: FloorcastNoCycle
        exp_alerts:
          - exp_labels: {job: f, severity: critical}
            exp_annotations:
              summary: floorcast is not setting floors
              runbook_url: https://github.com/floorcast/floorcast/blob/main/docs/runbook.md#floorcastnocycle
  - name: failed reload
    interval: 1m
    input_series:
      - {series: 'floorcast_config_last_reload_successful', values: 1x5 0x10}
    alert_rule_test:
      - {eval_time: 8m, alertname: FloorcastReloadFailed}
      - eval_time: 12m
        alertname: FloorcastReloadFailed
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: floorcast refused its new config, and runs the old one
              runbook_url: https://github.com/floorcast/floorcast/blob/main/docs/runbook.md#floorcastreloadfailed
  - name: full disk
    interval: 1m
    input_series:
      - {series: 'floorcast_store_writable', values: 1x5 0x20}
    alert_rule_test:
      - {eval_time: 10m, alertname: FloorcastStoreFailing}
      - eval_time: 17m
        alertname: FloorcastStoreFailing
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: floorcast cannot write its store
              runbook_url: https://github.com/floorcast/floorcast/blob/main/docs/runbook.md#floorcaststorefailing
  - name: refused workloads
    interval: 1m
    input_series:
      - {series: 'floorcast_workloads_refused', values: 0x5 2x20}
    alert_rule_test:
      - {eval_time: 16m, alertname: FloorcastWorkloadsRefused}
      - eval_time: 22m
        alertname: FloorcastWorkloadsRefused
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: 2 fleet members or discovered HPAs get no floor
              runbook_url: https://github.com/floorcast/floorcast/blob/main/docs/runbook.md#floorcastworkloadsrefused
