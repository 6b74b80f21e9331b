# Needs NVIDIA's device plugin. A rolling restart of Triton needs one spare GPU.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: seewhy
resources: [../../base]
replicas:
  - {name: triton, count: 1}
patches:
  - target: {kind: Deployment, name: triton}
    patch: |
      - {op: add, path: /spec/template/spec/containers/0/resources/limits/nvidia.com~1gpu, value: 1}
      - op: add
        path: /spec/template/spec/tolerations
        value: [{key: nvidia.com/gpu, operator: Exists, effect: NoSchedule}]
