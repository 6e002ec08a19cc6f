# Prometheus alert rules. The thresholds are starting points: set the last one to your own budget.
groups:
  - name: chidori
    rules:
      - alert: ChidoriDown
        expr: up{job="chidori"} == 0
        for: 1m
        labels: { severity: critical }
        annotations:
          summary: "{{ $labels.instance }} cannot be scraped"
          description: "Check that chidorid runs, and that Prometheus has its API key."

      - alert: ChidoriNotTakingWork
        expr: chidori_healthy == 0
        for: 1m
        labels: { severity: critical }
        annotations:
          summary: "{{ $labels.instance }} refuses new work"
          description: "Its disk is full or failing, or it has lost NATS. Its log says which."

      - alert: ChidoriNatsDisconnected
        expr: chidori_nats_connected == 0
        for: 30s
        labels: { severity: critical }
        annotations:
          summary: "{{ $labels.instance }} has lost NATS"
          description: "Work on this node waits until NATS is back."

      - alert: ChidoriNatsLagging
        expr: chidori_nats_lag_seconds > 5
        for: 1m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.instance }} waits for NATS at each commit"
          description: "Check JetStream's leader, disks and storage limit."

      - alert: ChidoriMirrorLagging
        expr: chidori_mirror_lag_seconds > 300
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.instance }} is over five minutes ahead of its mirror"
          description: "The log names the mirror's error."

      - alert: ChidoriAgentFailed
        expr: increase(chidori_runs_finished_total{kind=~"agent|supervisor",outcome="failed"}[15m]) > 0
        labels: { severity: critical }
        annotations:
          summary: "{{ $labels.instance }} gave up on an agent or a supervisor"
          description: "See `chidori tree`, mend the cause, then `chidori agents restart`."

      - alert: ChidoriRunsFailing
        expr: >-
          sum without (outcome) (rate(chidori_runs_finished_total{kind="run",outcome="failed"}[10m]))
          / sum without (outcome) (rate(chidori_runs_finished_total{kind="run"}[10m])) > 0.1
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.instance }} fails over a tenth of its runs"
          description: "See `chidori runs --status failed`."

      - alert: ChidoriRestartLoop
        expr: sum without (kind) (increase(chidori_restarts_total[10m])) > 20
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.instance }} keeps restarting actors"
          description: "`chidori tree` shows which."

      - alert: ChidoriDeadLetters
        expr: chidori_dead_letters > 0
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.instance }} holds messages that crashed an agent"
          description: "See `chidori dead-letters list`, then redrive or drop them."

      - alert: ChidoriMailboxFilling
        expr: chidori_mailbox_max_depth > 50000
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.instance }} has a mailbox past half the default limit"
          description: "Sends are refused at the limit. `chidori agents list` shows each mailbox."

      - alert: ChidoriMailUnread
        expr: chidori_mailbox_oldest_age_seconds > 3600
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.instance }} has mail that has waited over an hour"
          description: "Its agent is paused, behind, or not waiting for that signal. See `chidori runs`."

      - alert: ChidoriSlowCommits
        expr: histogram_quantile(0.99, rate(chidori_commit_duration_seconds_bucket[5m])) > 0.5
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.instance }} takes over 500 ms for some commits"
          description: "Every effect and acknowledgement waits for a commit. Check the disk."

      - alert: ChidoriExecutorsDying
        expr: increase(chidori_executor_restarts_total[15m]) > 5
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.instance }} keeps losing executors"
          description: "An agent is using up memory or time, or the machine is short of memory."

      - alert: ChidoriSpendingFast
        expr: increase(chidori_cost_usd_total[1h]) > 50
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.instance }} spent over $50 on models in an hour"
          description: "See `chidori runs` for costs, and cap a run with `chidori budget`."
