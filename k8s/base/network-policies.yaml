# A pod may reach DNS and the namespace's other pods. What each accepts is listed below.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: closed
spec:
  podSelector: {}
  policyTypes: [Ingress, Egress]
  egress:
    - to: [{podSelector: {}}]
    - ports: [{port: 53, protocol: UDP}, {port: 53, protocol: TCP}]
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: gateway
spec:
  podSelector:
    matchLabels: {seewhy/role: gateway}
  ingress:
    - ports: [{port: grpc}]
    - ports: [{port: triton}]
      from:
        - podSelector:
            matchLabels: {seewhy/models: "true"}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: behind-the-gateway
spec:
  podSelector:
    matchExpressions: [{key: seewhy/role, operator: In, values: [server, triton]}]
  ingress:
    - ports: [{port: grpc}]
      from:
        - podSelector:
            matchLabels: {seewhy/role: gateway}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: redis
spec:
  podSelector:
    matchLabels: {seewhy/role: redis}
  ingress:
    - ports: [{port: redis}]
      from:
        - podSelector:
            matchExpressions: [{key: seewhy/role, operator: In, values: [server, worker]}]
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: metrics
spec:
  podSelector: {}
  ingress:
    - ports: [{port: metrics}]
      from:
        - namespaceSelector:
            matchLabels: {kubernetes.io/metadata.name: monitoring}
---
# HTTPS to the models' publishers. Remove it once the volume holds all that you use.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: downloads
spec:
  podSelector:
    matchLabels: {seewhy/models: "true"}
  policyTypes: [Egress]
  egress:
    - ports: [{port: 443}]
      to:
        - ipBlock:
            cidr: 0.0.0.0/0
            except: [10.0.0.0/8, 100.64.0.0/10, 169.254.0.0/16, 172.16.0.0/12, 192.168.0.0/16]
