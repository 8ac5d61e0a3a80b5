# Alert rules for `ddlgate queue --listen`. They expect a scrape job named ddlgate.
groups:
  - name: ddlgate
    rules:
      - alert: DDLQueueBlocked
        expr: max by (job, instance, cause) (ddlgate_queue_blocker) == 1
        for: 2m
        labels:
          severity: critical
        annotations:
          summary: "The DDL queue is blocked: {{ $labels.cause }}. Run ddlgate queue for the cure."

      - alert: DDLQueueUnreadable
        expr: ddlgate_queue_read_success == 0 or up{job="ddlgate"} == 0
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: The DDL queue cannot be read, so a blockage would go unnoticed.

      - alert: DDLEntryNearDeletion
        expr: ddlgate_queue_cleanup_room_entries < 100 or ddlgate_queue_cleanup_room_seconds < 3600
        for: 2m
        labels:
          severity: critical
        annotations:
          summary: Cleanup will soon delete an entry that a host has not run.

      - alert: DDLEntryFailedOnSomeHosts
        expr: ddlgate_queue_failed_entries > 0
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: "A statement failed on {{ $labels.host }} and succeeded elsewhere. Run ddlgate drift."

      - alert: MutationFailing
        expr: ddlgate_table_failing_mutations > 0
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: "A mutation of {{ $labels.database }}.{{ $labels.table }} fails. Run ddlgate queue for the cure."

      - alert: MutationRunsLong
        expr: ddlgate_table_oldest_mutation_age_seconds > 3600
        labels:
          severity: warning
        annotations:
          summary: "A mutation of {{ $labels.database }}.{{ $labels.table }} has run for over an hour. An ALTER behind it would hold the queue."
