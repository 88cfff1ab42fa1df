# A load balancer, two gateways, mappers and Redis on one host. docs/deployment.md says what .env holds.
name: chronostream

x-confined: &confined
  restart: unless-stopped
  read_only: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  logging:
    driver: local

x-role: &role
  <<: *confined
  image: chronostream:0.2.0
  pull_policy: never
  init: true
  tmpfs: ["/tmp:size=2g,mode=1777"]
  stop_grace_period: 30s
  volumes: ["blobs:/data"]
  env_file:
    - path: settings.env
      required: false

x-perception: &perception
  CHRONOSTREAM_PERCEIVER_URL: ${CHRONOSTREAM_PERCEIVER_URL:-}
  CHRONOSTREAM_PERCEIVER_KEY: ${CHRONOSTREAM_PERCEIVER_KEY:-}
  CHRONOSTREAM_SAM3_MODEL: ${CHRONOSTREAM_SAM3_MODEL:-}

x-store: &store
  CHRONOSTREAM_STORE: redis://:${REDIS_PASSWORD:?put it in .env, in letters and digits}@redis:6379
  CHRONOSTREAM_BLOBS: ${CHRONOSTREAM_BLOBS:-/data/blobs}
  # The default would let one session fill this Redis.
  CHRONOSTREAM_MAX_SESSION_BYTES: ${CHRONOSTREAM_MAX_SESSION_BYTES:-1073741824}

x-ready: &ready
  test: [CMD, python, -c, "from urllib.request import urlopen; urlopen('http://127.0.0.1:8400/readyz')"]
  interval: 5s
  timeout: 3s
  start_period: 60s

x-gateway: &gateway
  <<: *role
  command: [gateway]
  environment:
    <<: [*store, *perception]
    CHRONOSTREAM_API_KEYS: ${CHRONOSTREAM_API_KEYS:?put it in .env, as tenant:key}
    CHRONOSTREAM_DRAIN_S: 2
    CHRONOSTREAM_MODEL_URL: ${CHRONOSTREAM_MODEL_URL:-}
    CHRONOSTREAM_MODEL: ${CHRONOSTREAM_MODEL:-Qwen/Qwen3-VL-8B-Instruct}
    CHRONOSTREAM_MODEL_API_KEY: ${CHRONOSTREAM_MODEL_API_KEY:-}
  networks: [default, store]
  healthcheck: *ready
  depends_on:
    redis: { condition: service_healthy }

services:
  balancer:
    <<: *confined
    image: haproxy:3.2.27-alpine
    user: haproxy
    ports: ["${PUBLISH:-127.0.0.1:8400}:8400"]
    volumes: ["./deploy/haproxy.cfg:/usr/local/etc/haproxy/haproxy.cfg:ro"]
    depends_on: [gateway-1, gateway-2]

  # This one builds the image that the other gateway and the mappers share.
  gateway-1:
    <<: *gateway
    build: { context: ., dockerfile: deploy/Dockerfile, target: service }

  gateway-2: *gateway

  mapper:
    <<: *role
    command: [mapper, --port, "8400"]
    environment:
      <<: [*store, *perception]
    networks: [default, store]
    healthcheck: *ready
    depends_on:
      redis: { condition: service_healthy }
    deploy:
      replicas: ${MAPPERS:-2}

  redis:
    <<: *confined
    image: redis:8.8.0-alpine
    user: redis
    entrypoint: [redis-server]
    command:
      - --appendonly
      - "yes"
      # Under everysec, a kill while the disk is busy loses inputs that were acknowledged.
      - --appendfsync
      - always
      - --save
      - ""
      # Every frame passes through the append-only file, so by default it would be rewritten all the time.
      - --auto-aof-rewrite-min-size
      - 1gb
      - --rdbcompression
      - "no"
      - --maxmemory
      - ${REDIS_MAXMEMORY:-4gb}
      - --maxmemory-policy
      - noeviction
      - --requirepass
      - ${REDIS_PASSWORD}
    environment:
      REDISCLI_AUTH: ${REDIS_PASSWORD}
    volumes: ["redis:/data"]
    networks: [store]
    stop_grace_period: 60s
    healthcheck:
      test: [CMD, redis-cli, -e, ping]
      interval: 2s
      timeout: 3s
      start_period: 5m

  perceiver:
    <<: *role
    profiles: [gpu, perceiver]
    image: chronostream-perceiver:0.2.0
    build: { context: ., dockerfile: deploy/Dockerfile, target: perceiver }
    command: [perceiver]
    environment:
      <<: *perception
      CHRONOSTREAM_DEVICE: cuda
      HF_TOKEN: ${HF_TOKEN:-}
    volumes: ["perceiver:/data"]
    healthcheck:
      <<: *ready
      test: [CMD, python, -c, "from urllib.request import urlopen; urlopen('http://127.0.0.1:8500/readyz')"]
      start_period: 30m
    deploy:
      resources:
        reservations:
          devices:
            - { driver: nvidia, capabilities: [gpu], device_ids: ["${PERCEIVER_GPU:-0}"] }

  model:
    <<: *confined
    profiles: [gpu, model]
    image: vllm/vllm-openai:v0.35.0
    user: "2000:0"
    read_only: false
    # What `chronostream vllm --print` gives.
    command: >-
      ${CHRONOSTREAM_MODEL:-Qwen/Qwen3-VL-8B-Instruct} --host 0.0.0.0 --port 8000 --max-model-len 32768
      --limit-mm-per-prompt '{"image":256,"video":0}' --mm-processor-kwargs '{"max_pixels":802816}'
      --enable-prefix-caching --enable-prompt-tokens-details --enable-auto-tool-choice --tool-call-parser hermes
      --max-num-queued-reqs 256 --gpu-memory-utilization ${MODEL_GPU_SHARE:-0.7}
    environment:
      HOME: /home/vllm
      HF_TOKEN: ${HF_TOKEN:-}
      VLLM_API_KEY: ${CHRONOSTREAM_MODEL_API_KEY:-}
      VLLM_NO_USAGE_STATS: 1
    volumes: ["model:/home/vllm"]
    shm_size: 2gb
    healthcheck:
      <<: *ready
      test: [CMD, python3, -c, "from urllib.request import urlopen; urlopen('http://127.0.0.1:8000/health')"]
      start_period: 60m
    deploy:
      resources:
        reservations:
          devices:
            - { driver: nvidia, capabilities: [gpu], device_ids: ["${MODEL_GPU:-0}"] }

  prometheus:
    <<: *confined
    profiles: [monitoring]
    image: prom/prometheus:v3.5.1
    user: nobody
    ports: ["127.0.0.1:9090:9090"]
    volumes: ["./deploy/prometheus:/etc/prometheus:ro", "prometheus:/prometheus"]

  grafana:
    <<: *confined
    profiles: [monitoring]
    image: grafana/grafana:12.3.3
    user: "472"
    environment:
      GF_ANALYTICS_REPORTING_ENABLED: "false"
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /etc/grafana/provisioning/dashboards/chronostream.json
    ports: ["127.0.0.1:3000:3000"]
    tmpfs: ["/tmp:mode=1777"]
    volumes:
      - ./deploy/grafana/datasources:/etc/grafana/provisioning/datasources:ro
      - ./deploy/grafana/dashboards:/etc/grafana/provisioning/dashboards:ro
      - grafana:/var/lib/grafana

networks:
  store:
    internal: true

volumes:
  redis:
  blobs:
  perceiver:
  model:
  prometheus:
  grafana:
