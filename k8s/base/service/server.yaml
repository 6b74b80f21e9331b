apiVersion: apps/v1
kind: Deployment
metadata:
  name: server
spec:
  selector:
    matchLabels: {seewhy/role: server}
  template:
    metadata:
      labels: {seewhy/role: server}
    spec:
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {seewhy/role: server}
      containers:
        - name: seewhy
          args: [serve, $(SERVICE), "--listen=0.0.0.0:50051", "--health=0.0.0.0:8081", "--metrics=0.0.0.0:9464"]
          env:
            - {name: SEEWHY_TOKENS_FILE, value: /secrets/tokens/tokens}
            - {name: SEEWHY_TLS_BY_PROXY, value: "true"}
            - {name: SEEWHY_REFLECT_ALL, value: "true"}
          ports:
            - {name: grpc, containerPort: 50051}
          resources:
            requests: {cpu: "1", memory: 1536Mi}
            limits: {memory: 4Gi}
          volumeMounts:
            - {name: tokens, mountPath: /secrets/tokens, readOnly: true}
      volumes:
        - {name: tokens, secret: {secretName: tokens}}
---
# Headless, so that the gateway sees each replica.
apiVersion: v1
kind: Service
metadata:
  name: server
spec:
  clusterIP: None
  selector: {seewhy/role: server}
  ports:
    - {name: grpc, port: 50051, targetPort: grpc}
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  name: server
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: server}
  minReplicas: 2
  maxReplicas: 10
  metrics:
    - type: Resource
      resource: {name: cpu, target: {type: Utilization, averageUtilization: 70}}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: server
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {seewhy/role: server}
