apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [../service]
namePrefix: stats-
labels:
  - pairs: {seewhy/service: stats}
    includeSelectors: true
patches:
  - target: {kind: HorizontalPodAutoscaler, name: worker}
    patch: |
      - {op: add, path: /spec/metrics/0/external/metric/selector/matchLabels/queue, value: stats}
