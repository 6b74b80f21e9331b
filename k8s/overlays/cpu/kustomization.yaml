apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: seewhy
resources: [../../base, autoscaler.yaml]
patches:
  - target: {kind: Deployment, name: triton}
    patch: |
      - op: add
        path: /spec/template/spec/containers/0/args
        value: [--model-config-name=cpu, --allow-gpu-metrics=false]
