# SPDX-License-Identifier: MIT
rule_files: [../../monitoring/snowflake.rules.yml]
evaluation_interval: 1m
tests:
  - name: rollbacks
    interval: 1m
    input_series:
      - series: snowflake_clock_rollback_total{instance="a",dc="1",worker="4"}
        values: 5x4 6x15
      - series: snowflake_clock_rollback_total{instance="switched",dc="1",worker="5"}
        values: 0x4 stale
      - series: snowflake_clock_rollback_total{instance="switched",dc="1",worker="6"}
        values: _x5 1x15
      - series: snowflake_clock_rollback_total{instance="reloaded",dc="1",worker="7"}
        values: 3x4 0x15
    alert_rule_test:
      - {eval_time: 4m, alertname: SnowflakeClockRollback}
      - eval_time: 6m
        alertname: SnowflakeClockRollback
        exp_alerts:
          - exp_labels: {severity: warning, instance: a, dc: "1", worker: "4"}
            exp_annotations:
              summary: The clock of a stepped back
              runbook_url: docs/runbook.md#snowflakeclockrollback
          - exp_labels: {severity: warning, instance: switched, dc: "1", worker: "6"}
            exp_annotations:
              summary: The clock of switched stepped back
              runbook_url: docs/runbook.md#snowflakeclockrollback
      - {eval_time: 17m, alertname: SnowflakeClockRollback}

  - name: states
    interval: 1m
    input_series:
      - {series: 'snowflake_state{instance="a",state="unconfigured"}', values: 0 1 1 0}
      - {series: 'snowflake_state{instance="a",state="ready"}', values: 1 0 0 1}
      - {series: 'snowflake_state{instance="blip",state="clock_behind"}', values: 0 1 0 0}
      - {series: 'snowflake_state{instance="well",state="ready"}', values: 1x3}
      - {series: 'snowflake_device_up{instance="a"}', values: 1x3}
      - {series: 'snowflake_device_up{instance="bare"}', values: 0x3}
    alert_rule_test:
      - {eval_time: 1m, alertname: SnowflakeNotReady}
      - eval_time: 2m
        alertname: SnowflakeNotReady
        exp_alerts:
          - exp_labels: {severity: critical, instance: a, state: unconfigured}
            exp_annotations:
              summary: "a refuses ids: unconfigured"
              runbook_url: docs/runbook.md#snowflakenotready
      - {eval_time: 3m, alertname: SnowflakeNotReady}
      - eval_time: 2m
        alertname: SnowflakeDeviceDown
        exp_alerts:
          - exp_labels: {severity: critical, instance: bare}
            exp_annotations:
              summary: bare cannot open its source of ids
              runbook_url: docs/runbook.md#snowflakedevicedown

  - name: a 45 s outage, and one that fell between two scrapes and changed the slot
    interval: 15s
    input_series:
      - series: snowflake_refusals_total{instance="a",dc="1",worker="4",cause="clock_behind"}
        values: 0x8 10000 20000 30000x30
      - series: snowflake_refusals_total{instance="moved",dc="1",worker="5",cause="expired"}
        values: 0x8 stale
      - series: snowflake_refusals_total{instance="moved",dc="1",worker="6",cause="expired"}
        values: _x9 500x30
      - {series: 'snowflake_refusals_total{instance="blip",cause="expired"}', values: 0x8 2x30}
      - {series: 'snowflake_refusals_total{instance="long ago",cause="expired"}', values: 900x40}
    alert_rule_test:
      - {eval_time: 2m, alertname: SnowflakeRefusals}
      - eval_time: 3m
        alertname: SnowflakeRefusals
        exp_alerts:
          - exp_labels: {severity: critical, instance: a, cause: clock_behind}
            exp_annotations:
              summary: "a has refused reads: clock_behind"
              runbook_url: docs/runbook.md#snowflakerefusals
          - exp_labels: {severity: critical, instance: moved, cause: expired}
            exp_annotations:
              summary: "moved has refused reads: expired"
              runbook_url: docs/runbook.md#snowflakerefusals
      - {eval_time: 9m, alertname: SnowflakeRefusals}

  - name: ids ahead of the clock
    interval: 1m
    input_series:
      - {series: 'snowflake_ahead_seconds{instance="a"}', values: 0 300-30x10}
      - {series: 'snowflake_ahead_seconds{instance="caught up"}', values: 0 45 15 0x8}
    alert_rule_test:
      - {eval_time: 5m, alertname: SnowflakeIdsAhead}
      - eval_time: 7m
        alertname: SnowflakeIdsAhead
        exp_alerts:
          - exp_labels: {severity: warning, instance: a}
            exp_annotations:
              summary: The ids of a are 2m 0s ahead
              runbook_url: docs/runbook.md#snowflakeidsahead
      - {eval_time: 11m, alertname: SnowflakeIdsAhead}

  - name: overflow
    interval: 1m
    input_series:
      - {series: 'snowflake_sequence_overflow_total{instance="a"}', values: 0+30000x14}
      - {series: 'snowflake_sequence_overflow_total{instance="light"}', values: 0+600x14}
      - series: snowflake_sequence_overflow_total{instance="batch job"}
        values: 0+60000x5 300000x8
    alert_rule_test:
      - {eval_time: 9m, alertname: SnowflakeSequenceOverflow}
      - eval_time: 13m
        alertname: SnowflakeSequenceOverflow
        exp_alerts:
          - exp_labels: {severity: warning, instance: a}
            exp_annotations:
              summary: a keeps using up its ids for the millisecond
              runbook_url: docs/runbook.md#snowflakesequenceoverflow

  - name: the time field has 364 and 366 days left
    interval: 1m
    input_series:
      - {series: 'snowflake_time_field_remaining_seconds{instance="a"}', values: 31449600-60x10}
      - {series: 'snowflake_time_field_remaining_seconds{instance="b"}', values: 31622400-60x10}
    alert_rule_test:
      - eval_time: 10m
        alertname: SnowflakeTimeFieldEnding
        exp_alerts:
          - exp_labels: {severity: warning, instance: a}
            exp_annotations:
              summary: The time field of a ends within a year
              runbook_url: docs/runbook.md#snowflaketimefieldending

  - name: the timer stops
    interval: 1m
    input_series:
      - {series: 'snowflake_metrics_timestamp_seconds{instance="a"}', values: 0+60x3 180x8}
      - {series: 'snowflake_metrics_timestamp_seconds{instance="slow"}', values: -9000+60x12}
    alert_rule_test:
      - {eval_time: 5m, alertname: SnowflakeMetricsStale}
      - eval_time: 10m
        alertname: SnowflakeMetricsStale
        exp_alerts:
          - exp_labels: {severity: warning, instance: a}
            exp_annotations:
              summary: The snowflake metrics of a are no longer updated
              runbook_url: docs/runbook.md#snowflakemetricsstale

  - name: conflicts in the application
    interval: 1m
    input_series:
      - {series: 'unique_constraint_conflict_total{job="chat"}', values: 0x12 1x15}
      - {series: 'unique_constraint_conflict_total{job="lazy"}', values: _x13 1x15}
      - {series: 'unique_constraint_conflict_total{job="clean"}', values: 0x28}
    alert_rule_test:
      - {eval_time: 12m, alertname: SnowflakeDuplicateId}
      - eval_time: 13m
        alertname: SnowflakeDuplicateId
        exp_alerts:
          - exp_labels: {severity: critical, job: chat}
            exp_annotations:
              summary: A new id was already in the database of chat
              runbook_url: docs/runbook.md#snowflakeduplicateid
          - exp_labels: {severity: critical, job: lazy}
            exp_annotations:
              summary: A new id was already in the database of lazy
              runbook_url: docs/runbook.md#snowflakeduplicateid
      - {eval_time: 25m, alertname: SnowflakeDuplicateId}
