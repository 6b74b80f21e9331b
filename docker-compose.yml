# `docker compose up` runs on the CPU, and `docker compose --profile gpu up` on NVIDIA GPUs.
# See docs/compose.md.
name: seewhy

x-closed: &closed
  read_only: true
  tmpfs: [/tmp]
  cap_drop: [ALL]
  security_opt: [no-new-privileges:true]
  restart: unless-stopped

x-slim: &slim
  image: seewhy-slim:local
  pull_policy: never
x-full: &full
  image: seewhy-full:local
  pull_policy: never

x-health: &health
  interval: 10s
  timeout: 5s
  retries: 3
  start_period: 2m

x-environment: &environment
  SEEWHY_REDIS_URL: redis://redis:6379
  SEEWHY_REDIS_PASSWORD_FILE: /secrets/redis/password
  SEEWHY_TRITON_URL: triton:8001

x-worker: &worker
  <<: *closed
  environment: *environment
  volumes:
    - jobs:/data
    - models:/models
    - redis-secret:/secrets/redis:ro
  healthcheck:
    <<: *health
    test: [CMD, python, -c, "import urllib.request as web; web.urlopen('http://127.0.0.1:8081/health')"]
  stop_grace_period: 2m
  depends_on: &needs-redis
    redis: {condition: service_healthy}

x-server: &server
  <<: *worker
  environment:
    <<: *environment
    SEEWHY_TOKENS_FILE: /secrets/tokens/tokens
    SEEWHY_TLS_BY_PROXY: "true"
    SEEWHY_REFLECT_ALL: "true"
    SEEWHY_GRACE_SECONDS: "100"
  volumes:
    - jobs:/data
    - models:/models
    - redis-secret:/secrets/redis:ro
    - tokens:/secrets/tokens:ro

x-with-models: &with-models
  <<: *full
  depends_on:
    <<: *needs-redis
    download: {condition: service_completed_successfully}
    triton-cpu: {condition: service_healthy, required: false}
    triton-gpu: {condition: service_healthy, required: false}

x-triton: &triton
  <<: *closed
  image: seewhy-triton:local
  pull_policy: never
  build: {context: ., dockerfile: deploy/Dockerfile, target: triton}
  shm_size: 2g
  volumes: [models:/models]
  networks: {default: {aliases: [triton]}}
  healthcheck:
    <<: *health
    test: [CMD, python, -c, "import urllib.request as web; web.urlopen('http://127.0.0.1:8000/v2/health/ready')"]
  stop_grace_period: 1m
  depends_on:
    download: {condition: service_completed_successfully}

services:
  # These two run once at each start, and also build the images that the others use.
  secrets:
    <<: [*slim, *closed]
    build: {context: ., dockerfile: deploy/Dockerfile, target: slim}
    restart: "no"
    network_mode: none
    entrypoint: [sh, /opt/seewhy/make-secrets.sh, /secrets]
    command: ${CERTIFICATE_HOSTS:-localhost}
    volumes:
      - client-secret:/secrets/client
      - grafana-secret:/secrets/grafana
      - redis-secret:/secrets/redis
      - tls:/secrets/tls
      - tokens:/secrets/tokens
  download:
    <<: [*full, *closed]
    build: {context: ., dockerfile: deploy/Dockerfile, target: full}
    restart: "no"
    command: models pull ${MODELS:-yolov5s facenet-casia-webface face_landmarker}
    environment: {SEEWHY_DATA_DIR: /tmp/data}
    volumes: [models:/models]

  gateway:
    <<: *closed
    image: nginx:1.31.1-alpine
    user: "10001:10001"
    entrypoint: [sh, /gateway/start.sh]
    environment:
      LISTEN: 0.0.0.0
      VERIFY_CLIENTS: ${VERIFY_CLIENTS:-off}
    ports: ["127.0.0.1:50051:8443"]
    volumes:
      - ./deploy/gateway:/gateway:ro
      - tls:/secrets/tls:ro
    healthcheck:
      <<: *health
      test: [CMD, wget, -q, -O, /dev/null, "http://127.0.0.1:8081/ready"]
    stop_grace_period: 2m
    depends_on:
      detection-server: {condition: service_healthy}
      face-server: {condition: service_healthy}
      gaze-server: {condition: service_healthy}
      stats-server: {condition: service_healthy}

  detection-server:
    <<: [*with-models, *server]
    command: serve detection --listen 0.0.0.0:50051 --health 0.0.0.0:8081 --metrics 0.0.0.0:9464
  face-server:
    <<: [*with-models, *server]
    command: serve face --listen 0.0.0.0:50051 --health 0.0.0.0:8081 --metrics 0.0.0.0:9464
  gaze-server:
    <<: [*slim, *server]
    command: serve gaze --listen 0.0.0.0:50051 --health 0.0.0.0:8081 --metrics 0.0.0.0:9464
  stats-server:
    <<: [*slim, *server]
    command: serve stats --listen 0.0.0.0:50051 --health 0.0.0.0:8081 --metrics 0.0.0.0:9464

  detection-worker:
    <<: [*with-models, *worker]
    command: worker detection --health 0.0.0.0:8081 --metrics 0.0.0.0:9464
  face-worker:
    <<: [*with-models, *worker]
    command: worker face --health 0.0.0.0:8081 --metrics 0.0.0.0:9464
  gaze-worker:
    <<: [*slim, *worker]
    command: worker gaze --health 0.0.0.0:8081 --metrics 0.0.0.0:9464
  stats-worker:
    <<: [*slim, *worker]
    command: worker stats --health 0.0.0.0:8081 --metrics 0.0.0.0:9464

  triton-cpu:
    <<: *triton
    # The empty name is the profile in force when none is chosen.
    profiles: ["", cpu]
    command: --model-config-name=cpu --allow-gpu-metrics=false
  triton-gpu:
    <<: *triton
    profiles: [gpu]
    deploy:
      resources:
        reservations:
          devices: [{driver: nvidia, count: all, capabilities: [gpu]}]

  redis:
    <<: *closed
    image: redis:7.2-bookworm
    user: redis
    entrypoint: [sh, -ec]
    command:
      - >-
        password=$$(cat /secrets/redis/password);
        exec redis-server --bind 0.0.0.0 --port 6379 --requirepass "$${password:?}"
        --dir /data --appendonly yes --save "" --maxmemory-policy noeviction
    volumes:
      - redis:/data
      - redis-secret:/secrets/redis:ro
    healthcheck:
      <<: *health
      test: [CMD-SHELL, "REDISCLI_AUTH=$$(cat /secrets/redis/password) redis-cli -h 127.0.0.1 ping | grep -q PONG"]
    depends_on:
      secrets: {condition: service_completed_successfully}

  prometheus:
    <<: *closed
    image: prom/prometheus:v3.5.0
    entrypoint: [prometheus]
    command: >-
      --config.file=/etc/prometheus/prometheus.yml --storage.tsdb.path=/prometheus
      --web.listen-address=0.0.0.0:9090
    ports: ["127.0.0.1:9090:9090"]
    volumes:
      - ./deploy/prometheus:/etc/prometheus:ro
      - prometheus:/prometheus
    healthcheck:
      <<: *health
      test: [CMD, wget, -q, -O, /dev/null, "http://127.0.0.1:9090/-/ready"]

  grafana:
    <<: *closed
    image: grafana/grafana:12.1.0
    environment:
      GF_SECURITY_ADMIN_PASSWORD__FILE: /secrets/grafana/password
      # Grafana would otherwise call its makers.
      GF_ANALYTICS_REPORTING_ENABLED: "false"
      GF_ANALYTICS_CHECK_FOR_UPDATES: "false"
      GF_ANALYTICS_CHECK_FOR_PLUGIN_UPDATES: "false"
      GF_NEWS_NEWS_FEED_ENABLED: "false"
      GF_PLUGINS_PREINSTALL_DISABLED: "true"
      GF_PLUGINS_PUBLIC_KEY_RETRIEVAL_DISABLED: "true"
      GF_SECURITY_DISABLE_GRAVATAR: "true"
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /etc/grafana/provisioning/dashboards/seewhy.json
    ports: ["127.0.0.1:3000:3000"]
    volumes:
      - ./deploy/grafana:/etc/grafana/provisioning:ro
      - grafana:/var/lib/grafana
      - grafana-secret:/secrets/grafana:ro
    healthcheck:
      <<: *health
      test: [CMD, wget, -q, -O, /dev/null, "http://127.0.0.1:3000/api/health"]
    depends_on:
      secrets: {condition: service_completed_successfully}

volumes:
  jobs:
  models:
  redis:
  prometheus:
  grafana:
  client-secret:
  grafana-secret:
  redis-secret:
  tls:
  tokens:
