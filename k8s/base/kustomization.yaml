# Apply an overlay, not this. See docs/kubernetes.md.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: seewhy
resources:
  - namespace.yaml
  - network-policies.yaml
  - storage.yaml
  - redis.yaml
  - triton.yaml
  - gateway.yaml
  - ../../deploy/gateway
  - detection
  - face
  - gaze
  - stats

configMapGenerator:
  # Read by servers, workers and Triton.
  - name: settings
    literals:
      - MODELS=yolov5s facenet-casia-webface face_landmarker
      - SEEWHY_REDIS_URL=redis://redis:6379
      - SEEWHY_TRITON_URL=triton-balancer:8001
      # Cluster DNS may name a pod for 30 s after it was told to stop.
      - SEEWHY_DRAIN_SECONDS=35
      - SEEWHY_GRACE_SECONDS=100

patches:
  - path: restricted.yaml
    target: {kind: Deployment|StatefulSet}
  - path: pull-models.yaml
    target: {kind: Deployment, labelSelector: seewhy/models}
