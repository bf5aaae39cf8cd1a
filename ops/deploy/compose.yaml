# The whole stack on one machine. docs/how-to/deploy.md says how to use it.
name: rejoinder

x-rejoinder: &rejoinder
  image: rejoinder:cpu
  pull_policy: never  # One service builds each image for all.
  init: true
  restart: unless-stopped
  stop_grace_period: 2m
  env_file:
    - defaults.env
    # The secret key, the webhook, each app's settings, and any other REJOINDER_* variable.
    - path: rejoinder.env
      required: false
  environment: &environment
    REJOINDER_LEDGER__URL: postgresql://rejoinder:${POSTGRES_PASSWORD:?choose one, of letters and digits}@postgres/rejoinder
    REJOINDER_KAFKA__SERVERS: kafka:19092
    REJOINDER_WORKERS__BROKER_URL: redis://valkey
    REJOINDER_WORKERS__OUTBOX: "false"
  depends_on:
    postgres: { condition: service_healthy }
    kafka: { condition: service_healthy }
    valkey: { condition: service_healthy }

x-ready: &ready
  test: [CMD, python, -c, "import urllib.request as r; r.urlopen('http://127.0.0.1:9100/readyz')"]
  interval: 15s
  start_period: 2m

x-store-keys: &store-keys ./keys:/keys:ro
x-writer-key: &writer-key ./writer:/writer:ro

services:
  consume:
    <<: *rejoinder
    image: rejoinder:desk
    build:
      context: ../..
      dockerfile: ops/deploy/Dockerfile
      target: desk
    command: [consume, --host, 0.0.0.0, --port, "9100"]
    healthcheck: *ready

  draft:
    <<: *rejoinder
    command: [worker, --queue, draft, --host, 0.0.0.0, --port, "9100"]
    environment:
      <<: *environment
      OMP_NUM_THREADS: "1"
    healthcheck: *ready

  draft-gpu:
    <<: *rejoinder
    profiles: [gpu]
    image: rejoinder:gpu
    build:
      context: ../..
      dockerfile: ops/deploy/Dockerfile
      target: gpu
    command: [worker, --queue, draft, --device, "cuda:0", --host, 0.0.0.0, --port, "9100"]
    healthcheck: *ready
    deploy:
      resources:
        reservations:
          devices: [{ driver: nvidia, count: 1, capabilities: [gpu] }]

  # All that waits for an outside service. The writer has threads of its own.
  deliver:
    <<: *rejoinder
    image: rejoinder:desk
    command: [worker, --queue, deliver, --queue, write, --host, 0.0.0.0, --port, "9100"]
    volumes: [*store-keys, *writer-key]
    healthcheck: *ready

  # The imports and trainings that are started at the desk.
  jobs:
    <<: *rejoinder
    command: [worker, --queue, jobs, --host, 0.0.0.0, --port, "9100"]
    volumes: ["home:/home/rejoinder", *writer-key]
    healthcheck: *ready

  # Each hour, it trains or refits if [schedule] says that it is time.
  learn:
    <<: *rejoinder
    entrypoint: [sh, -c, 'while :; do rejoinder "$$@"; sleep 3600; done', learn]
    command: [train, --if-due]
    volumes: ["home:/home/rejoinder"]

  # On the desk-only image it couldn't try answers on reviews, or learn topics.
  desk:
    <<: *rejoinder
    build:
      context: ../..
      dockerfile: ops/deploy/Dockerfile
      target: cpu
    command: [serve, --desk-only, --host, 0.0.0.0, --port, "8000"]
    ports: ["127.0.0.1:8000:8000"]
    volumes: [*writer-key]

  # For single commands: docker compose run --rm rejoinder import /data/reviews.csv
  rejoinder:
    <<: *rejoinder
    profiles: [commands]
    restart: "no"
    command: [status]
    volumes: ["${DATA:-.}:/data:ro", "home:/home/rejoinder", *store-keys, *writer-key]

  postgres:
    image: postgres:18
    restart: unless-stopped
    environment:
      POSTGRES_USER: rejoinder
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?choose one, of letters and digits}
    volumes: ["postgres:/var/lib/postgresql"]
    healthcheck:
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, rejoinder]
      interval: 5s
      start_period: 1m

  valkey:
    image: valkey/valkey:9
    restart: unless-stopped
    command: [valkey-server, --save, ""]
    healthcheck:
      test: [CMD, valkey-cli, ping]
      interval: 5s

  kafka:
    image: apache/kafka:4.1.1
    restart: unless-stopped
    ports: ["127.0.0.1:9092:9092"]
    environment:
      KAFKA_NODE_ID: 1
      KAFKA_PROCESS_ROLES: broker,controller
      KAFKA_LISTENERS: INSIDE://:19092,OUTSIDE://:9092,CONTROLLER://:9093
      KAFKA_ADVERTISED_LISTENERS: INSIDE://kafka:19092,OUTSIDE://127.0.0.1:9092
      KAFKA_LISTENER_SECURITY_PROTOCOL_MAP: INSIDE:PLAINTEXT,OUTSIDE:PLAINTEXT,CONTROLLER:PLAINTEXT
      KAFKA_INTER_BROKER_LISTENER_NAME: INSIDE
      KAFKA_CONTROLLER_LISTENER_NAMES: CONTROLLER
      KAFKA_CONTROLLER_QUORUM_VOTERS: 1@localhost:9093
      KAFKA_LOG_DIRS: /var/lib/kafka/data
      KAFKA_NUM_PARTITIONS: 6
      KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_MIN_ISR: 1
    volumes: ["kafka:/var/lib/kafka/data"]
    healthcheck:
      test: [CMD, /opt/kafka/bin/kafka-topics.sh, --bootstrap-server, "localhost:19092", --list]
      interval: 15s
      timeout: 15s
      start_period: 1m

volumes:
  home:
  kafka:
  postgres:
