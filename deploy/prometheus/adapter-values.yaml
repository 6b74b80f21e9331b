# Values for the prometheus-adapter chart, which let workers scale by the depth of their queue.
rules:
  external:
    - seriesQuery: seewhy_queue_depth{namespace!=""}
      resources:
        overrides:
          namespace: {resource: namespace}
      # Every server and worker of a service reports the same depth.
      metricsQuery: max by (queue) (<<.Series>>{<<.LabelMatchers>>})
