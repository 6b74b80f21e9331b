apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: redis
spec:
  serviceName: redis
  selector:
    matchLabels: {seewhy/role: redis}
  template:
    metadata:
      labels: {seewhy/role: redis}
    spec:
      containers:
        - name: redis
          image: redis:7.2-bookworm
          command: [sh, -ec]
          args:
            - >-
              password=$$(cat /secrets/redis/password);
              exec redis-server --bind 0.0.0.0 --port 6379 --requirepass "${password:?}"
              --dir /data --appendonly yes --save "" --maxmemory-policy noeviction
          ports:
            - {name: redis, containerPort: 6379}
          livenessProbe:
            tcpSocket: {port: redis}
          readinessProbe:
            timeoutSeconds: 3
            exec:
              command:
                - sh
                - -c
                - REDISCLI_AUTH=$(cat /secrets/redis/password) redis-cli -h 127.0.0.1 ping | grep -q PONG
          resources:
            requests: {cpu: 100m, memory: 1Gi}
            limits: {memory: 1Gi}
          volumeMounts:
            - {name: data, mountPath: /data}
            - {name: password, mountPath: /secrets/redis, readOnly: true}
      volumes:
        - {name: password, secret: {secretName: redis}}
  volumeClaimTemplates:
    - metadata:
        name: data
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: {storage: 4Gi}
---
apiVersion: v1
kind: Service
metadata:
  name: redis
spec:
  selector: {seewhy/role: redis}
  ports:
    - {name: redis, port: 6379, targetPort: redis}
