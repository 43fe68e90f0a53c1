# Each alert has a runbook under its own name in docs/operating/operations.md.
# Every worker reports the same backlog, dead letters and disabled types, so those are taken by max and not by sum.
groups:
  - name: rowgate
    rules:
      - alert: RowgateNoWorker
        expr: absent(rowgate_ready)
        for: 5m
        labels: { severity: critical }
        annotations:
          summary: No Rowgate worker answers a scrape.
          runbook: docs/operating/operations.md#rowgatenoworker

      - alert: RowgateServerDown
        expr: max by (job, namespace, server) (rowgate_server_up) == 0
        for: 2m
        labels: { severity: critical }
        annotations:
          summary: "No worker gets an answer from {{ $labels.server }}."
          runbook: docs/operating/operations.md#rowgateserverdown

      - alert: RowgateWorkerNotReady
        expr: rowgate_ready == 0
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: "The worker {{ $labels.instance }} is not ready."
          runbook: docs/operating/operations.md#rowgateworkernotready

      - alert: RowgateTypeDisabled
        expr: max by (job, namespace, type) (rowgate_type_disabled) == 1
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: "The type {{ $labels.type }} is disabled."
          runbook: docs/operating/operations.md#rowgatetypedisabled

      - alert: RowgateMessagesWaiting
        expr: max by (job, namespace, queue) (rowgate_oldest_waiting_age_seconds) > 300
        for: 5m
        labels: { severity: critical }
        annotations:
          summary: "A message of the queue {{ $labels.queue }} has waited {{ $value | humanizeDuration }}."
          runbook: docs/operating/operations.md#rowgatemessageswaiting

      - alert: RowgateBacklogGrowing
        expr: |
          max by (job, namespace, queue) (rowgate_backlog_messages) > 10000
          and max by (job, namespace, queue) (deriv(rowgate_backlog_messages[10m])) > 0
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: "The queue {{ $labels.queue }} has {{ $value | humanize }} messages and is growing."
          runbook: docs/operating/operations.md#rowgatebackloggrowing

      - alert: RowgateManyFailures
        expr: |
          sum by (job, namespace, type) (rate(rowgate_messages_total{status=~"retry|dead"}[5m]))
          / sum by (job, namespace, type) (rate(rowgate_messages_total{status=~"succeeded|retry|dead"}[5m])) > 0.25
          and sum by (job, namespace, type) (increase(rowgate_messages_total{status=~"retry|dead"}[5m])) >= 20
        for: 10m
        labels: { severity: critical }
        annotations:
          summary: "{{ $value | humanizePercentage }} of the attempts at {{ $labels.type }} fail."
          runbook: docs/operating/operations.md#rowgatemanyfailures

      - alert: RowgateDeadLetters
        expr: max by (job, namespace, type) (rowgate_dead_letters) > 0
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: "The type {{ $labels.type }} has {{ $value }} open dead letters."
          runbook: docs/operating/operations.md#rowgatedeadletters

      - alert: RowgateOutboxStuck
        expr: max by (job, namespace) (rowgate_outbox_age_seconds) > 300
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: "A published message has not reached the broker after {{ $value | humanizeDuration }}."
          runbook: docs/operating/operations.md#rowgateoutboxstuck
