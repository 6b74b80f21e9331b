# For a service that uses models: the image with torch, and the label that brings the models.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
images:
  - {name: seewhy-slim, newName: seewhy-full}
labels:
  - pairs: {seewhy/models: "true"}
    includeTemplates: true
