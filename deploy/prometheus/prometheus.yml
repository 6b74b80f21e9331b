# For Compose, where a service's name resolves to each of its containers.
global:
  scrape_interval: 15s
  evaluation_interval: 15s
rule_files: [alerts.yml]
scrape_configs:
  - job_name: seewhy
    dns_sd_configs:
      - type: A
        port: 9464
        names:
          - detection-server
          - detection-worker
          - face-server
          - face-worker
          - gaze-server
          - gaze-worker
          - stats-server
          - stats-worker
  - job_name: triton
    dns_sd_configs:
      - {type: A, port: 8002, names: [triton]}
