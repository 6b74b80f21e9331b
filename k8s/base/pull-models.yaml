# A pod that uses models first downloads those of MODELS that the shared volume lacks.
- op: add
  path: /spec/template/spec/initContainers
  value:
    - name: download
      image: seewhy-slim:local
      command: [sh, -c, exec seewhy models pull $MODELS]
      env:
        - name: MODELS
          valueFrom: {configMapKeyRef: {name: settings, key: MODELS}}
        - {name: SEEWHY_DATA_DIR, value: /tmp/data}
      volumeMounts:
        - {name: models, mountPath: /models}
        - {name: tmp, mountPath: /tmp}
      resources:
        requests: {cpu: 100m, memory: 256Mi}
        limits: {memory: 512Mi}
      securityContext:
        allowPrivilegeEscalation: false
        readOnlyRootFilesystem: true
        capabilities: {drop: [ALL]}
- op: add
  path: /spec/template/spec/volumes/-
  value: {name: models, persistentVolumeClaim: {claimName: models}}
- op: add
  path: /spec/template/spec/containers/0/volumeMounts/-
  value: {name: models, mountPath: /models}
