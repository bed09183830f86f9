# Each alert is quiet at one time, and fires at a later one.
rule_files: [../../ops/monitoring/alerts.yml]
tests:
  - interval: 1m
    input_series:
      - {series: 'up{job="dimkey",instance="a"}', values: 1x30 0x60}
    alert_rule_test: [{eval_time: 25m, alertname: DimkeyDown}]
    promql_expr_test:
      - expr: count(ALERTS{alertname="DimkeyDown", alertstate="firing"})
        eval_time: 40m
        exp_samples: [{value: 1}]
  - interval: 1m
    input_series:
      - {series: 'dimkey_writable', values: 1x30 0x60}
    alert_rule_test: [{eval_time: 25m, alertname: DimkeyWritesStopped}]
    promql_expr_test:
      - expr: count(ALERTS{alertname="DimkeyWritesStopped", alertstate="firing"})
        eval_time: 35m
        exp_samples: [{value: 1}]
  - interval: 1m
    input_series:
      - {series: 'dimkey_fenced', values: 1x60}
    alert_rule_test: [{eval_time: 10m, alertname: DimkeyAwaitsResume}]
    promql_expr_test:
      - expr: count(ALERTS{alertname="DimkeyAwaitsResume", alertstate="firing"})
        eval_time: 20m
        exp_samples: [{value: 1}]
  - interval: 1m
    input_series:
      - {series: 'dimkey_ids_left{name="a"}', values: 1000000x60 1000000-2000x60}
      - {series: 'dimkey_members{name="a"}', values: 5x60 5+2000x60}
    alert_rule_test: [{eval_time: 55m, alertname: DimkeyIdsRunningOut}]
    promql_expr_test:
      - expr: count(ALERTS{alertname="DimkeyIdsRunningOut", alertstate="firing"})
        eval_time: 110m
        exp_samples: [{value: 1}]
  - interval: 1m
    input_series:
      - {series: 'dimkey_disk_free_bytes', values: 9e10x60 9e10-5e8x60}
    alert_rule_test: [{eval_time: 55m, alertname: DimkeyDiskRunningOut}]
    promql_expr_test:
      - expr: count(ALERTS{alertname="DimkeyDiskRunningOut", alertstate="firing"})
        eval_time: 110m
        exp_samples: [{value: 1}]
  - interval: 1m
    input_series:
      - {series: 'dimkey_members{name="a",kind="dimension"}', values: 50000+20x90 100000x30}
    alert_rule_test: [{eval_time: 85m, alertname: DimkeyNewKeySurge}]
    promql_expr_test:
      - expr: count(ALERTS{alertname="DimkeyNewKeySurge", alertstate="firing"})
        eval_time: 100m
        exp_samples: [{value: 1}]
  - interval: 1m
    input_series:
      - {series: 'dimkey_overload_refusals_total', values: 7x30 7+1x60}
    alert_rule_test: [{eval_time: 25m, alertname: DimkeyOverloaded}]
    promql_expr_test:
      - expr: count(ALERTS{alertname="DimkeyOverloaded", alertstate="firing"})
        eval_time: 55m
        exp_samples: [{value: 1}]
  - interval: 1m
    input_series:
      - {series: 'dimkey_access_refusals_total', values: 0+1x30 30+9x60}
    alert_rule_test: [{eval_time: 25m, alertname: DimkeyAccessRefused}]
    promql_expr_test:
      - expr: count(ALERTS{alertname="DimkeyAccessRefused", alertstate="firing"})
        eval_time: 45m
        exp_samples: [{value: 1}]
  - interval: 1m
    input_series:
      - {series: 'dimkey_certificate_expiry_timestamp_seconds', values: 1816200x60}
    alert_rule_test: [{eval_time: 25m, alertname: DimkeyCertificateExpiring}]
    promql_expr_test:
      - expr: count(ALERTS{alertname="DimkeyCertificateExpiring", alertstate="firing"})
        eval_time: 35m
        exp_samples: [{value: 1}]
  - interval: 1m
    input_series:
      - {series: 'dimkey_node_lag{node="a"}', values: 9x30 5000+5000x30}
    alert_rule_test: [{eval_time: 25m, alertname: DimkeyNodeBehind}]
    promql_expr_test:
      - expr: count(ALERTS{alertname="DimkeyNodeBehind", alertstate="firing"})
        eval_time: 45m
        exp_samples: [{value: 1}]
