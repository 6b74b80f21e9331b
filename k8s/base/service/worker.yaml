apiVersion: apps/v1
kind: Deployment
metadata:
  name: worker
spec:
  selector:
    matchLabels: {seewhy/role: worker}
  template:
    metadata:
      labels: {seewhy/role: worker}
    spec:
      containers:
        - name: seewhy
          args: [worker, $(SERVICE), "--health=0.0.0.0:8081", "--metrics=0.0.0.0:9464"]
          resources:
            requests: {cpu: "1", memory: 1536Mi}
            limits: {memory: 4Gi}
---
# The metric comes from Prometheus through an adapter; see deploy/prometheus/adapter-values.yaml.
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  name: worker
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: worker}
  minReplicas: 1
  maxReplicas: 20
  metrics:
    - type: External
      external:
        metric:
          name: seewhy_queue_depth
          selector:
            matchLabels: {}  # Each service adds its queue.
        target: {type: AverageValue, averageValue: "20"}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: worker
spec:
  maxUnavailable: 50%
  selector:
    matchLabels: {seewhy/role: worker}
