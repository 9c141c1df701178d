# SPDX-License-Identifier: MIT
# Prometheus rules for snowflake. They assume that "snowflakectl metrics" runs at least every 30 s,
# and a scrape at least every minute (every 2 s to be warned of the end of a 10 s window).
# docs/monitoring.md has the set-up.
groups:
  - name: snowflake
    rules:
      # A text file that is no longer rewritten says nothing about the present.
      - record: instance:snowflake_grant_info:live
        expr: |
          snowflake_grant_info
          and ignoring (generation) snowflake_grant_remaining_seconds > 0
          and ignoring (dc, worker, generation) changes(snowflake_metrics_timestamp_seconds[2m]) > 0

      # Each host has its own random generation, so a host with two exporters counts once. Copies
      # of one VM share a generation; the second half finds them as two node_exporters in one job.
      - alert: SnowflakeSlotShared
        expr: |
          count by (dc, worker) (
            count by (dc, worker, generation) (instance:snowflake_grant_info:live)
          ) > 1
          or
          max by (dc, worker) (
            count by (dc, worker, job) (
              instance:snowflake_grant_info:live and on (job, instance) node_textfile_scrape_error
            )
          ) > 1
        for: 3m
        labels: {severity: critical}
        annotations:
          summary: "{{ $value }} hosts issue ids as dc {{ $labels.dc }} worker {{ $labels.worker }}"
          runbook_url: docs/runbook.md#snowflakeslotshared

      # The second half catches a counter that is first exported at 1, which increase() misses.
      - alert: SnowflakeDuplicateId
        expr: |
          increase(unique_constraint_conflict_total[10m]) > 0
          or
          unique_constraint_conflict_total > 0 unless unique_constraint_conflict_total offset 10m
        labels: {severity: critical}
        annotations:
          summary: "A new id was already in the database of {{ $labels.job }}"
          runbook_url: docs/runbook.md#snowflakeduplicateid

      - alert: SnowflakeDeviceDown
        expr: snowflake_device_up == 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} cannot open its source of ids"
          runbook_url: docs/runbook.md#snowflakedevicedown

      - alert: SnowflakeNotReady
        expr: snowflake_state{state!="ready"} == 1
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} refuses ids: {{ $labels.state }}"
          runbook_url: docs/runbook.md#snowflakenotready

      # Counted across slots, because the counter's labels change with the grant.
      - alert: SnowflakeRefusals
        expr: increase(max without (dc, worker) (snowflake_refusals_total)[5m:5s]) >= 10
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} has refused reads: {{ $labels.cause }}"
          runbook_url: docs/runbook.md#snowflakerefusals

      # Without snowflaked's metrics the window is unknown, but none is longer than a day.
      - alert: SnowflakeGrantTooLong
        expr: |
          snowflake_grant_remaining_seconds < +Inf > 2 * snowflake_worker_lease_window_seconds + 60
          or
          snowflake_grant_remaining_seconds < +Inf > 2 * 86400
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "The grant of {{ $labels.instance }} ends far past its window"
          runbook_url: docs/runbook.md#snowflakegranttoolong

      - alert: SnowflakeIdsAhead
        expr: max without (dc, worker) (snowflake_ahead_seconds) > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "The ids of {{ $labels.instance }} are {{ humanizeDuration $value }} ahead"
          runbook_url: docs/runbook.md#snowflakeidsahead

      # The daemon retries, so one or two failures need no attention.
      - alert: SnowflakeRenewalsFailing
        expr: increase(snowflake_worker_lease_renew_fail_total[5m]) >= 3
        labels: {severity: warning}
        annotations:
          summary: "snowflaked on {{ $labels.instance }} fails to renew its lease"
          runbook_url: docs/runbook.md#snowflakerenewalsfailing

      # Counted across slots, because a rollback can be the reason that the host changed its slot.
      - alert: SnowflakeClockRollback
        expr: |
          snowflake_clock_rollback_total
          and ignoring (dc, worker)
          increase(max without (dc, worker) (snowflake_clock_rollback_total)[10m:15s]) > 0
        labels: {severity: warning}
        annotations:
          summary: "The clock of {{ $labels.instance }} stepped back"
          runbook_url: docs/runbook.md#snowflakeclockrollback

      # The rate is in milliseconds a second, so 100 is a tenth of the time.
      - alert: SnowflakeSequenceOverflow
        expr: rate(snowflake_sequence_overflow_total[3m]) > 100
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} keeps using up its ids for the millisecond"
          runbook_url: docs/runbook.md#snowflakesequenceoverflow

      # Short loans are bursts, which may harmlessly take all that is left.
      - alert: SnowflakeLoansRunningOut
        expr: |
          snowflake_loan_lent_width{term="long"} / ignoring (term) snowflake_loan_lendable_width > 0.7
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} has lent {{ humanizePercentage $value }} of what it can"
          runbook_url: docs/runbook.md#snowflakeloansrunningout

      - alert: SnowflakeLoansRefused
        expr: increase(snowflake_loan_refusals_total[5m]) >= 10
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} keeps refusing loans: {{ $labels.cause }}"
          runbook_url: docs/runbook.md#snowflakeloansrefused

      - alert: SnowflakeTimeFieldEnding
        expr: snowflake_time_field_remaining_seconds < 365 * 24 * 3600
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "The time field of {{ $labels.instance }} ends within a year"
          runbook_url: docs/runbook.md#snowflaketimefieldending

      # Not compared with time(), which would blame the file for a wrong clock. The second
      # half finds an exporter that has stopped answering.
      - alert: SnowflakeMetricsStale
        expr: |
          changes(snowflake_metrics_timestamp_seconds[3m]) == 0
          or
          up == 0 and on (job, instance) count_over_time(snowflake_device_up[1h])
        for: 3m
        labels: {severity: warning}
        annotations:
          summary: "The snowflake metrics of {{ $labels.instance }} are no longer updated"
          runbook_url: docs/runbook.md#snowflakemetricsstale

  # With a 10 s window there are only seconds in which to warn.
  - name: snowflake-grant
    interval: 1s
    rules:
      # Renewals keep the time left within 20 s of the window, and above two thirds of it. A larger
      # fall means that they have stopped.
      #
      # The first part has the end from snowflaked and the host's clock from node_exporter, so it
      # does not wait for the next "snowflakectl metrics". The second is for snowflake-httpd, and
      # for a daemon that has stopped; a window that was just made longer does not count yet. The
      # third is for hosts whose window is unknown, and estimates it from the last 2 min: a quantile
      # ignores a short step of the clock, and a drop from over 15 min means that a manual or
      # over-long grant was replaced.
      - alert: SnowflakeGrantEnding
        expr: |
          clamp_min(
            (snowflake_worker_lease_end_timestamp_seconds > 0)
            - on (job, instance) group_left node_time_seconds, 0
          ) < snowflake_worker_lease_window_seconds / 2 < 300
          and snowflake_grant_remaining_seconds < +Inf
          or
          (
            snowflake_grant_remaining_seconds < 300 < on (job, instance) group_left
            min by (job, instance) (
              min_over_time(snowflake_worker_lease_window_seconds[2m])
              or last_over_time(snowflake_worker_lease_window_seconds[15m])
            ) / 2
            or
            snowflake_grant_remaining_seconds < 300
            and (
              snowflake_grant_remaining_seconds
              < quantile_over_time(0.75, snowflake_grant_remaining_seconds[2m]) - 25
              or
              snowflake_grant_remaining_seconds
              < quantile_over_time(0.75, snowflake_grant_remaining_seconds[2m]) * 0.55
            )
            and max_over_time(snowflake_grant_remaining_seconds[2m]) < 900
            unless on (job, instance) last_over_time(snowflake_worker_lease_window_seconds[15m])
          )
          unless (
            snowflake_worker_lease_end_timestamp_seconds > 0 and on (job, instance) node_time_seconds
          )
        labels: {severity: critical}
        annotations:
          summary: "The grant of {{ $labels.instance }} has {{ humanizeDuration $value }} left"
          runbook_url: docs/runbook.md#snowflakegrantending
