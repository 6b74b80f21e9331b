apiVersion: 1
providers:
  - name: seewhy
    type: file
    options: {path: /etc/grafana/provisioning/dashboards}
