# What servers and workers have in common.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: both
spec:
  strategy:
    rollingUpdate: {maxUnavailable: 0, maxSurge: 25%}
  template:
    metadata:
      annotations: {prometheus.io/scrape: "true", prometheus.io/port: "9464"}
    spec:
      terminationGracePeriodSeconds: 150
      containers:
        - name: seewhy
          image: seewhy-slim:local
          envFrom:
            - configMapRef: {name: settings}
          env:
            - name: SERVICE
              valueFrom: {fieldRef: {fieldPath: "metadata.labels['seewhy/service']"}}
            - name: SEEWHY_THREADS
              valueFrom: {resourceFieldRef: {resource: requests.cpu}}
            - {name: SEEWHY_REDIS_PASSWORD_FILE, value: /secrets/redis/password}
          ports:
            - {name: health, containerPort: 8081}
            - {name: metrics, containerPort: 9464}
          # A new pod must reach Redis and Triton before it replaces an old one. A running pod
          # stays in service when they fail, to answer what it can and say what is wrong.
          startupProbe:
            httpGet: {port: health, path: /health}
            periodSeconds: 2
            failureThreshold: 300
          readinessProbe:
            httpGet: {port: health, path: /ready}
            periodSeconds: 5
            timeoutSeconds: 5
          livenessProbe:
            httpGet: {port: health, path: /live}
            timeoutSeconds: 5
            failureThreshold: 6
          volumeMounts:
            - {name: jobs, mountPath: /data}
            - {name: redis, mountPath: /secrets/redis, readOnly: true}
      volumes:
        - {name: jobs, persistentVolumeClaim: {claimName: jobs}}
        - {name: redis, secret: {secretName: redis}}
