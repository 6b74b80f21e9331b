apiVersion: apps/v1
kind: Deployment
metadata:
  name: gateway
spec:
  replicas: 2
  selector:
    matchLabels: {seewhy/role: gateway}
  strategy:
    rollingUpdate: {maxUnavailable: 0, maxSurge: 1}
  template:
    metadata:
      labels: {seewhy/role: gateway}
    spec:
      terminationGracePeriodSeconds: 120
      containers:
        - name: gateway
          image: nginx:1.31.1-alpine
          command: [sh, /gateway/start.sh]
          env:
            - name: NAMESPACE
              valueFrom: {fieldRef: {fieldPath: metadata.namespace}}
            - {name: DOMAIN, value: .$(NAMESPACE).svc.cluster.local}
            - {name: LISTEN, value: 0.0.0.0}
            - {name: VERIFY_CLIENTS, value: "off"}
          ports:
            - {name: grpc, containerPort: 8443}
            - {name: triton, containerPort: 8001}
            - {name: health, containerPort: 8081}
          readinessProbe:
            httpGet: {port: health, path: /ready}
            initialDelaySeconds: 2
            periodSeconds: 2
          livenessProbe:
            httpGet: {port: health, path: /live}
          # The image's stop signal then has nginx finish the calls in hand.
          lifecycle:
            preStop: {sleep: {seconds: 10}}
          resources:
            requests: {cpu: 250m, memory: 256Mi}
            limits: {memory: 1Gi}
          volumeMounts:
            - {name: config, mountPath: /gateway, readOnly: true}
            - {name: tls, mountPath: /secrets/tls, readOnly: true}
      volumes:
        - {name: config, configMap: {name: gateway}}
        - {name: tls, secret: {secretName: tls}}
---
# The one address of all four services.
apiVersion: v1
kind: Service
metadata:
  name: gateway
spec:
  selector: {seewhy/role: gateway}
  ports:
    - {name: grpc, port: 50051, targetPort: grpc}
---
# Apart from `gateway`, so that exposing that never exposes Triton.
apiVersion: v1
kind: Service
metadata:
  name: triton-balancer
spec:
  selector: {seewhy/role: gateway}
  ports:
    - {name: grpc, port: 8001, targetPort: triton}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: gateway
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {seewhy/role: gateway}
