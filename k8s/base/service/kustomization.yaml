# The servers and workers of any one service. Each service's folder gives them its name.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [server.yaml, worker.yaml]
patches:
  - path: process.yaml
    target: {kind: Deployment}
