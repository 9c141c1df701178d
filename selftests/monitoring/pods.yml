# SPDX-License-Identifier: MIT
# What snowflake-httpd alone exports, as in Kubernetes.
rule_files: [../../monitoring/snowflake.rules.yml]
evaluation_interval: 15s
tests:
  - name: changes of the window, and a pod that goes away, raise nothing
    interval: 15s
    input_series:
      - series: snowflake_grant_remaining_seconds{instance="shorter",dc="1",worker="4"}
        values: 600 585 590 595 600 585 60 45 50 55 60 45 50 55 60 45 50 55 60 45 50 55 60 45 50
      - series: snowflake_worker_lease_window_seconds{instance="shorter",dc="1",worker="4"}
        values: 600x4 stale 60x18
      - series: snowflake_grant_remaining_seconds{instance="longer",dc="1",worker="5"}
        values: 60 45 50 55 60 45 600 585 590 595 600x14
      - series: snowflake_worker_lease_window_seconds{instance="longer",dc="1",worker="5"}
        values: 60x4 600x19
      - {series: 'up{instance="gone"}', values: 1x4 0 0 stale}
      - {series: 'snowflake_device_up{instance="gone"}', values: 1x4 stale}
    promql_expr_test:
      - {eval_time: 6m, expr: 'count_over_time(ALERTS{alertstate="firing"}[6m])'}

  - name: renewals stop, under a daemon that runs and under one that has ended
    interval: 15s
    input_series:
      - &left
        series: snowflake_grant_remaining_seconds{instance="a",dc="1",worker="4"}
        values: 600 585 590 595 600-15x40
      - series: snowflake_worker_lease_window_seconds{instance="a",dc="1",worker="4"}
        values: 600x44
      - {<<: *left, series: 'snowflake_grant_remaining_seconds{instance="b",dc="1",worker="5"}'}
      - series: snowflake_worker_lease_window_seconds{instance="b",dc="1",worker="5"}
        values: 600x4 stale
    promql_expr_test:
      - {eval_time: 6m, expr: "count_over_time(ALERTS[6m])"}
      - eval_time: 6m15s
        expr: count(ALERTS{alertname="SnowflakeGrantEnding",alertstate="firing"})
        exp_samples: [{labels: "{}", value: 2}]

  - name: an exporter stops answering, beside a target that is none of ours
    interval: 1m
    input_series:
      - {series: 'up{instance="a"}', values: 1x2 0x8}
      - {series: 'snowflake_device_up{instance="a"}', values: 1x2 stale}
      - {series: 'up{instance="other"}', values: 1x2 0x8}
    alert_rule_test:
      - eval_time: 10m
        alertname: SnowflakeMetricsStale
        exp_alerts:
          - exp_labels: {severity: warning, instance: a}
            exp_annotations:
              summary: The snowflake metrics of a are no longer updated
              runbook_url: docs/runbook.md#snowflakemetricsstale

  - name: loans
    interval: 1m
    input_series:
      - {series: 'snowflake_loan_lendable_width{instance="full"}', values: 2048x20}
      - {series: 'snowflake_loan_lent_width{instance="full",term="long"}', values: 1536x20}
      - {series: 'snowflake_loan_lendable_width{instance="bursts"}', values: 2048x20}
      - {series: 'snowflake_loan_lent_width{instance="bursts",term="long"}', values: 512x20}
      - {series: 'snowflake_loan_lent_width{instance="bursts",term="short"}', values: 1536x20}
      - series: snowflake_loan_refusals_total{instance="full",cause="clock_skew"}
        values: 0+10x20
      - series: snowflake_loan_refusals_total{instance="bursts",cause="exhausted"}
        values: 0x10 50x10
    alert_rule_test:
      - eval_time: 15m
        alertname: SnowflakeLoansRunningOut
        exp_alerts:
          - exp_labels: {severity: warning, instance: full}
            exp_annotations:
              summary: full has lent 75% of what it can
              runbook_url: docs/runbook.md#snowflakeloansrunningout
      - eval_time: 16m
        alertname: SnowflakeLoansRefused
        exp_alerts:
          - exp_labels: {severity: warning, instance: full, cause: clock_skew}
            exp_annotations:
              summary: "full keeps refusing loans: clock_skew"
              runbook_url: docs/runbook.md#snowflakeloansrefused
