groups:
  - name: seewhy
    rules:
      - alert: SeewhyPartGone
        expr: max by (part) (max_over_time(seewhy_running[1d])) unless max by (part) (seewhy_running)
        for: 3m
        labels: {severity: critical}
        annotations:
          summary: No {{ $labels.part }} is running. Read its last log lines.

      - alert: SeewhyDependencyDown
        expr: min by (dependency) (seewhy_dependency_up) == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.dependency }} does not answer. The `dependency down` log line says why."

      - alert: SeewhyCallsFailing
        expr: |
          sum by (method) (rate(seewhy_calls_total{code=~"INTERNAL|UNAVAILABLE"}[5m]))
            / sum by (method) (rate(seewhy_calls_total[5m])) > 0.05
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: Over 5% of {{ $labels.method }} calls fail, through no fault of their callers.

      - alert: SeewhyOverloaded
        expr: |
          sum by (method) (rate(seewhy_overloads_total[5m]))
            / sum by (method) (rate(seewhy_calls_total[5m])) > 0.05
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: Over 5% of {{ $labels.method }} calls are refused as overload. Add replicas.

      - alert: SeewhyQueueStalled
        expr: |
          max by (queue) (seewhy_queue_depth) > 0
            unless on (queue)
          label_replace(sum by (kind) (rate(seewhy_shards_total[5m])), "queue", "$1", "kind", "(\\w+).*") > 0
        for: 15m
        labels: {severity: critical}
        annotations:
          summary: Shards wait in the {{ $labels.queue }} queue, and none ends. Check its workers.

      - alert: SeewhyJobsFailing
        # A counter first appears at 1, which `increase` does not see.
        expr: |
          sum by (kind) (
            increase(seewhy_shards_total{code=~"INTERNAL|UNAVAILABLE"}[15m]) > 0
              or (seewhy_shards_total{code=~"INTERNAL|UNAVAILABLE"} unless seewhy_shards_total offset 15m)
          )
        labels: {severity: warning}
        annotations:
          summary: A {{ $labels.kind }} job has failed, through no fault of its caller.

      - alert: SeewhyTokensRejected
        expr: sum(rate(seewhy_calls_total{code="UNAUTHENTICATED"}[5m])) > 0.5
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: Calls keep coming with a missing or unknown token.
