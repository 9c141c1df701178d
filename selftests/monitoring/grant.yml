# SPDX-License-Identifier: MIT
rule_files: [../../monitoring/snowflake.rules.yml]
evaluation_interval: 15s
tests:
  - name: healthy grants, at the extremes of their renewal cycles
    interval: 1m
    input_series:
      - series: snowflake_grant_remaining_seconds{instance="10s"}
        values: 10 6.6 10 6.6 8.3 10 6.6
      - series: snowflake_grant_remaining_seconds{instance="1m"}
        values: 60 39 60 39 50 60 39
      - series: snowflake_grant_remaining_seconds{instance="10m"}
        values: 600 579 600 579 590 600 579
      - series: snowflake_grant_remaining_seconds{instance="manual"}
        values: Inf Inf Inf Inf Inf Inf Inf
      - series: snowflake_grant_remaining_seconds{instance="manual, then 10s"}
        values: Inf Inf Inf 9 7 10 8
      - series: snowflake_grant_remaining_seconds{instance="10m, through a 4m outage"}
        values: 600 540 480 420 360 600 590
      - series: snowflake_grant_remaining_seconds{instance="10s, after 23h were given back"}
        values: 82800 82740 9 7 10 8 9
    promql_expr_test:
      - expr: count_over_time(ALERTS[6m])
        eval_time: 6m

  - name: a 10 m window is no longer renewed after 1 m
    interval: 15s
    input_series:
      - series: snowflake_grant_remaining_seconds{instance="a",dc="1",worker="4"}
        values: 600 585 590 595 600-15x40
    alert_rule_test:
      - {eval_time: 6m, alertname: SnowflakeGrantEnding}
      - eval_time: 6m15s
        alertname: SnowflakeGrantEnding
        exp_alerts:
          - exp_labels: &labels {severity: critical, instance: a, dc: "1", worker: "4"}
            exp_annotations:
              summary: The grant of a has 4m 45s left
              runbook_url: &url docs/runbook.md#snowflakegrantending
    promql_expr_test:
      # It fires without a gap until the end.
      - expr: sum(count_over_time(ALERTS{alertstate="firing"}[4m50s]))
        eval_time: 11m
        exp_samples: [{labels: "{}", value: 20}]

  - name: a 10 s window is seen 7 s after its last renewal
    interval: 15s
    input_series:
      - series: snowflake_grant_remaining_seconds{instance="a",dc="1",worker="4"}
        values: 7 9 10 7 8 3 0 0
    alert_rule_test:
      - {eval_time: 1m, alertname: SnowflakeGrantEnding}
      - eval_time: 1m15s
        alertname: SnowflakeGrantEnding
        exp_alerts:
          - exp_labels: *labels
            exp_annotations: {summary: The grant of a has 3s left, runbook_url: *url}
      - eval_time: 1m30s
        alertname: SnowflakeGrantEnding
        exp_alerts:
          - exp_labels: *labels
            exp_annotations: {summary: The grant of a has 0s left, runbook_url: *url}

  - name: grants that end far past their windows
    interval: 1m
    input_series:
      - {series: 'snowflake_grant_remaining_seconds{instance="a"}', values: 9 3600-60x8}
      - {series: 'snowflake_worker_lease_window_seconds{instance="a"}', values: 10x9}
      - {series: 'snowflake_grant_remaining_seconds{instance="httpd"}', values: 9 63072000-60x8}
      - {series: 'snowflake_grant_remaining_seconds{instance="mended"}', values: 9 3600 9x7}
      - {series: 'snowflake_worker_lease_window_seconds{instance="mended"}', values: 10x9}
      - {series: 'snowflake_grant_remaining_seconds{instance="1d"}', values: 86400x9}
      - {series: 'snowflake_worker_lease_window_seconds{instance="1d"}', values: 86400x9}
      - series: snowflake_grant_remaining_seconds{instance="manual"}
        values: Inf Inf Inf Inf Inf Inf Inf Inf Inf
      - {series: 'snowflake_worker_lease_window_seconds{instance="manual"}', values: 10x9}
    alert_rule_test:
      - {eval_time: 5m, alertname: SnowflakeGrantTooLong}
      - eval_time: 7m
        alertname: SnowflakeGrantTooLong
        exp_alerts:
          - exp_labels: {severity: warning, instance: a}
            exp_annotations:
              summary: The grant of a ends far past its window
              runbook_url: docs/runbook.md#snowflakegranttoolong
          - exp_labels: {severity: warning, instance: httpd}
            exp_annotations:
              summary: The grant of httpd ends far past its window
              runbook_url: docs/runbook.md#snowflakegranttoolong

  - name: renewals fail
    interval: 1m
    input_series:
      - series: snowflake_worker_lease_renew_fail_total{instance="a",dc="1",worker="4"}
        values: 0x5 3+3x3 12x8
      - series: snowflake_worker_lease_renew_fail_total{instance="blip",dc="1",worker="5"}
        values: 0x5 2x12
    alert_rule_test:
      - {eval_time: 5m, alertname: SnowflakeRenewalsFailing}
      - eval_time: 7m
        alertname: SnowflakeRenewalsFailing
        exp_alerts:
          - exp_labels: {severity: warning, instance: a, dc: "1", worker: "4"}
            exp_annotations:
              summary: snowflaked on a fails to renew its lease
              runbook_url: docs/runbook.md#snowflakerenewalsfailing
      - {eval_time: 16m, alertname: SnowflakeRenewalsFailing}
