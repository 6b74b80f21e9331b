# An overlay says what it runs on.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: triton
  labels: {seewhy/models: "true"}
spec:
  selector:
    matchLabels: {seewhy/role: triton}
  strategy:
    rollingUpdate: {maxUnavailable: 0, maxSurge: 1}
  template:
    metadata:
      labels: {seewhy/role: triton, seewhy/models: "true"}
      annotations: {prometheus.io/scrape: "true", prometheus.io/port: "8002"}
    spec:
      terminationGracePeriodSeconds: 90
      containers:
        - name: triton
          image: seewhy-triton:local
          envFrom:
            - configMapRef: {name: settings}
          env:
            - name: SEEWHY_THREADS
              valueFrom: {resourceFieldRef: {resource: requests.cpu}}
          ports:
            - {name: health, containerPort: 8000}
            - {name: grpc, containerPort: 8001}
            - {name: metrics, containerPort: 8002}
          startupProbe:
            httpGet: {port: health, path: /v2/health/ready}
            periodSeconds: 2
            failureThreshold: 150
          readinessProbe:
            httpGet: {port: health, path: /v2/health/ready}
            timeoutSeconds: 5
          livenessProbe:
            httpGet: {port: health, path: /v2/health/live}
            timeoutSeconds: 5
          lifecycle:
            preStop: {sleep: {seconds: 35}}
          resources:
            requests: {cpu: "4", memory: 6Gi}
            limits: {memory: 8Gi}
          volumeMounts:
            - {name: shm, mountPath: /dev/shm}
      volumes:
        - {name: shm, emptyDir: {medium: Memory, sizeLimit: 2Gi}}
---
# Headless, so that the gateway sees each replica.
apiVersion: v1
kind: Service
metadata:
  name: triton
spec:
  clusterIP: None
  selector: {seewhy/role: triton}
  ports:
    - {name: grpc, port: 8001, targetPort: grpc}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: triton
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {seewhy/role: triton}
