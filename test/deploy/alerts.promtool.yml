rule_files: [../../deploy/monitoring/alerts.yml]

tests:
  - name: each alert fires for the node in trouble, and none for the one that is well
    interval: 1m
    input_series:
      - { series: 'up{instance="ill",job="chidori"}', values: 0x60 }
      - { series: 'up{instance="well",job="chidori"}', values: 1x60 }
      - { series: 'chidori_healthy{instance="ill"}', values: 0x60 }
      - { series: 'chidori_healthy{instance="well"}', values: 1x60 }
      - { series: 'chidori_nats_connected{instance="ill"}', values: 0x60 }
      - { series: 'chidori_nats_connected{instance="well"}', values: 1x60 }
      - { series: 'chidori_nats_lag_seconds{instance="ill"}', values: 9x60 }
      - { series: 'chidori_nats_lag_seconds{instance="well"}', values: 0x60 }
      - { series: 'chidori_mirror_lag_seconds{instance="ill"}', values: 0+60x60 }
      - { series: 'chidori_mirror_lag_seconds{instance="well"}', values: 1x60 }
      - { series: 'chidori_runs_finished_total{instance="ill",kind="agent",outcome="failed"}', values: 0x55 1x4 }
      - { series: 'chidori_runs_finished_total{instance="well",kind="agent",outcome="failed"}', values: 1x60 }
      - { series: 'chidori_runs_finished_total{instance="ill",kind="run",outcome="failed"}', values: 0+20x60 }
      - { series: 'chidori_runs_finished_total{instance="well",kind="run",outcome="failed"}', values: 0+1x60 }
      - { series: 'chidori_runs_finished_total{instance="ill",kind="run",outcome="completed"}', values: 0+80x60 }
      - { series: 'chidori_runs_finished_total{instance="well",kind="run",outcome="completed"}', values: 0+99x60 }
      - { series: 'chidori_restarts_total{instance="ill",kind="agent"}', values: 0+5x60 }
      - { series: 'chidori_restarts_total{instance="well",kind="agent"}', values: 0+1x60 }
      - { series: 'chidori_dead_letters{instance="ill"}', values: 1x60 }
      - { series: 'chidori_dead_letters{instance="well"}', values: 0x60 }
      - { series: 'chidori_mailbox_max_depth{instance="ill"}', values: 60000x60 }
      - { series: 'chidori_mailbox_max_depth{instance="well"}', values: 100x60 }
      - { series: 'chidori_mailbox_oldest_age_seconds{instance="ill"}', values: 3000+60x60 }
      - { series: 'chidori_mailbox_oldest_age_seconds{instance="well"}', values: 5x60 }
      - { series: 'chidori_commit_duration_seconds_bucket{instance="ill",le="0.256"}', values: 0+50x60 }
      - { series: 'chidori_commit_duration_seconds_bucket{instance="well",le="0.256"}', values: 0+100x60 }
      - { series: 'chidori_commit_duration_seconds_bucket{instance="ill",le="1.024"}', values: 0+100x60 }
      - { series: 'chidori_commit_duration_seconds_bucket{instance="well",le="1.024"}', values: 0+100x60 }
      - { series: 'chidori_commit_duration_seconds_bucket{instance="ill",le="+Inf"}', values: 0+100x60 }
      - { series: 'chidori_commit_duration_seconds_bucket{instance="well",le="+Inf"}', values: 0+100x60 }
      - { series: 'chidori_executor_restarts_total{instance="ill"}', values: 0+1x60 }
      - { series: 'chidori_executor_restarts_total{instance="well"}', values: 3x60 }
      - { series: 'chidori_cost_usd_total{instance="ill"}', values: 0+1x60 }
      - { series: 'chidori_cost_usd_total{instance="well"}', values: 0+0.1x60 }
    promql_expr_test:
      - expr: count by (instance) (ALERTS{alertstate="firing"})
        eval_time: 60m
        exp_samples:
          - { labels: '{instance="ill"}', value: 14 }
