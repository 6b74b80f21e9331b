# promtool test rules deploy/prometheus/alerts.test.yml
# Each case has a series that must fire beside one that must not.
rule_files: [alerts.yml]
tests:
  - interval: 1m
    input_series:
      - {series: 'seewhy_running{part="gaze-worker", instance="a"}', values: 1x4 stale}
      - {series: 'seewhy_running{part="gaze-server", instance="old"}', values: 1x4 stale}
      - {series: 'seewhy_running{part="gaze-server", instance="new"}', values: _x4 1x20}
    alert_rule_test:
      - {alertname: SeewhyPartGone, eval_time: 7m}
      - alertname: SeewhyPartGone
        eval_time: 9m
        exp_alerts:
          - exp_labels: {part: gaze-worker, severity: critical}
            exp_annotations: {summary: No gaze-worker is running. Read its last log lines.}

  - interval: 1m
    input_series:
      - {series: 'seewhy_dependency_up{dependency="redis"}', values: 1 0x5}
      - {series: 'seewhy_dependency_up{dependency="triton/detector"}', values: 1 1 1 0 0 1}
    alert_rule_test:
      - alertname: SeewhyDependencyDown
        eval_time: 4m
        exp_alerts:
          - exp_labels: {dependency: redis, severity: critical}
            exp_annotations:
              summary: redis does not answer. The `dependency down` log line says why.

  - interval: 1m
    input_series:
      - {series: 'seewhy_calls_total{method="A", code="OK"}', values: 0+90x20}
      - {series: 'seewhy_calls_total{method="A", code="INTERNAL"}', values: 0+10x20}
      - {series: 'seewhy_calls_total{method="B", code="RESOURCE_EXHAUSTED"}', values: 0+10x20}
      - {series: 'seewhy_overloads_total{method="B"}', values: 0+10x20}
      - {series: 'seewhy_calls_total{method="C", code="RESOURCE_EXHAUSTED"}', values: 0+10x20}
      - {series: 'seewhy_calls_total{method="C", code="UNAUTHENTICATED"}', values: 0+1x20 20+60x20}
    alert_rule_test:
      - alertname: SeewhyCallsFailing
        eval_time: 15m
        exp_alerts:
          - exp_labels: {method: A, severity: critical}
            exp_annotations:
              summary: Over 5% of A calls fail, through no fault of their callers.
      - alertname: SeewhyOverloaded
        eval_time: 15m
        exp_alerts:
          - exp_labels: {method: B, severity: warning}
            exp_annotations: {summary: Over 5% of B calls are refused as overload. Add replicas.}
      - {alertname: SeewhyTokensRejected, eval_time: 20m}
      - alertname: SeewhyTokensRejected
        eval_time: 40m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations: {summary: Calls keep coming with a missing or unknown token.}

  - interval: 1m
    input_series:
      - {series: 'seewhy_queue_depth{queue="face"}', values: 9x30}
      - {series: 'seewhy_shards_total{kind="face.verify", code="OK"}', values: 7x30}
      - {series: 'seewhy_queue_depth{queue="gaze"}', values: 900x30}
      - {series: 'seewhy_shards_total{kind="gaze.analyze", code="OK"}', values: 0+1x30}
      - {series: 'seewhy_queue_depth{queue="stats"}', values: 0x30}
    alert_rule_test:
      - alertname: SeewhyQueueStalled
        eval_time: 20m
        exp_alerts:
          - exp_labels: {queue: face, severity: critical}
            exp_annotations:
              summary: Shards wait in the face queue, and none ends. Check its workers.

  - interval: 1m
    input_series:
      - {series: 'seewhy_shards_total{kind="gaze.read", code="INTERNAL"}', values: _x20 1x30}
      - {series: 'seewhy_shards_total{kind="face.verify", code="INVALID_ARGUMENT"}', values: 0+1x50}
    alert_rule_test:
      - alertname: SeewhyJobsFailing
        eval_time: 22m
        exp_alerts:
          - exp_labels: {kind: gaze.read, severity: warning}
            exp_annotations:
              summary: A gaze.read job has failed, through no fault of its caller.
      - {alertname: SeewhyJobsFailing, eval_time: 45m}
