# Run with: promtool test rules alerts_test.yml
rule_files: [alerts.yml]
evaluation_interval: 1m
tests:
  - name: a healthy cluster raises nothing
    interval: 1m
    input_series:
      - { series: 'up{job="ddlgate"}', values: 1x10 }
      - { series: ddlgate_queue_read_success, values: 1x10 }
      - { series: ddlgate_queue_cleanup_room_entries, values: 1000x10 }
      - { series: ddlgate_queue_cleanup_room_seconds, values: 604800x10 }
      - { series: 'ddlgate_queue_failed_entries{host="a:9000"}', values: 0x10 }
      - { series: 'ddlgate_table_failing_mutations{database="d",table="t"}', values: 0x10 }
      - { series: 'ddlgate_table_oldest_mutation_age_seconds{database="d",table="t"}', values: 0+60x10 }
    promql_expr_test:
      - { expr: ALERTS, eval_time: 10m, exp_samples: [] }

  - name: each fault raises its alert
    interval: 1m
    input_series:
      - { series: 'ddlgate_queue_blocker{cause="mutation",host="a:9000",table="d.t"}', values: 1x10 }
      - { series: 'ddlgate_queue_blocker{cause="mutation",host="b:9000",table="d.t"}', values: 1x10 }
      - { series: 'ddlgate_queue_read_success{instance="x"}', values: 0x10 }
      - { series: 'up{job="ddlgate",instance="y"}', values: 0x10 }
      - { series: ddlgate_queue_cleanup_room_entries, values: 50x10 }
      - { series: 'ddlgate_queue_failed_entries{host="a:9000"}', values: 1x10 }
      - { series: 'ddlgate_table_failing_mutations{database="d",table="t"}', values: 1x10 }
      - { series: 'ddlgate_table_oldest_mutation_age_seconds{database="d",table="t"}', values: 3600+60x10 }
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 10m
        exp_samples:
          - { labels: '{alertname="DDLQueueBlocked"}', value: 1 }
          - { labels: '{alertname="DDLQueueUnreadable"}', value: 2 }
          - { labels: '{alertname="DDLEntryNearDeletion"}', value: 1 }
          - { labels: '{alertname="DDLEntryFailedOnSomeHosts"}', value: 1 }
          - { labels: '{alertname="MutationFailing"}', value: 1 }
          - { labels: '{alertname="MutationRunsLong"}', value: 1 }
