# SPDX-License-Identifier: MIT
# A 10 s window, scraped every 2 s. The last renewal is at 19.1 s, so the grant ends at 29.1 s. The
# scrape at 24 s sees just over half a window left, which is the worst case.
rule_files: [../../monitoring/snowflake.rules.yml]
evaluation_interval: 1s
tests:
  - name: through node_exporter, whose text file is rewritten every 15 s
    interval: 2s
    input_series:
      - series: snowflake_worker_lease_end_timestamp_seconds{instance="a",dc="1",worker="4"}
        values: 109.1x1 112.4 115.8x1 119.1x1 122.4 125.8x1 129.1x6
      - series: snowflake_worker_lease_window_seconds{instance="a",dc="1",worker="4"}
        values: 10x16
      - {series: 'node_time_seconds{instance="a"}', values: 100+2x16}
      - series: snowflake_grant_remaining_seconds{instance="a",dc="1",worker="4"}
        values: 9.1x7 7.4x6 0x1
    alert_rule_test: &in_time
      - eval_time: 26s
        alertname: SnowflakeGrantEnding
        exp_alerts:
          - exp_labels: {severity: critical, instance: a, dc: "1", worker: "4"}
            exp_annotations:
              summary: The grant of a has 3.1s left
              runbook_url: docs/runbook.md#snowflakegrantending
    promql_expr_test: &not_before
      - {eval_time: 25s, expr: "count_over_time(ALERTS[1m])"}

  - name: through snowflake-httpd
    interval: 2s
    input_series:
      - series: snowflake_grant_remaining_seconds{instance="a",dc="1",worker="4"}
        values: 9.1 7.1 8.4 9.8 7.8 9.1 7.1 8.4 9.8 7.8 9.1-2x4 0x1
    alert_rule_test: *in_time
    promql_expr_test: *not_before

  - name: a step back of 5 s lengthens the grant for a moment, and is no alarm
    interval: 2s
    input_series:
      - series: snowflake_grant_remaining_seconds{instance="a",dc="1",worker="4"}
        values: 9.1 7.1 8.4 9.8 7.8 9.1 7.1 8.4 14.8 12.8 10.8 8.8 6.8 8.4 9.8
    promql_expr_test: *not_before
