# One machine, with TLS in front. See docs/deploying.md.
name: tradehall

x-tradehall: &tradehall
  image: tradehall:local
  pull_policy: never
  init: true
  read_only: true
  tmpfs: [/tmp]
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

x-long-running: &long-running
  restart: unless-stopped
  logging: {driver: local}

x-serving: &serving
  <<: [*tradehall, *long-running]
  # Any other setting. Not .env, which holds the owner's password.
  env_file: &other-settings [{path: settings.env, required: false}]
  depends_on:
    migrate: {condition: service_completed_successfully}
    valkey: {condition: service_healthy}

x-as-owner: &as-owner
  <<: *tradehall
  healthcheck: {disable: true}
  depends_on:
    postgres: {condition: service_healthy}
  networks: [data]

x-settings: &settings
  TRADEHALL_URL: https://${TRADEHALL_HOST:?set it in .env}
  TRADEHALL_DATABASE_URL: &database postgresql://tradehall_web:${WEB_PASSWORD:?set it in .env}@postgres/tradehall?sslmode=disable
  TRADEHALL_REDIS_URL: redis://:${VALKEY_PASSWORD:?set it in .env}@valkey/0
  TRADEHALL_SECRET_KEY: ${TRADEHALL_SECRET_KEY:?set it in .env}
  TRADEHALL_SMTP_URL: ${TRADEHALL_SMTP_URL:?set it in .env}
  TRADEHALL_MAIL_FROM: ${TRADEHALL_MAIL_FROM:?set it in .env}
  TRADEHALL_LOG_REQUESTS: ${TRADEHALL_LOG_REQUESTS:-true}
  # Only Caddy and the web workers are on this network.
  FORWARDED_ALLOW_IPS: &front ${FRONT_SUBNET:-172.30.83.0/28}

services:
  caddy:
    <<: *long-running
    image: caddy:2
    ports: ["80:80", "443:443", "443:443/udp"]
    environment:
      TRADEHALL_HOST: ${TRADEHALL_HOST:?set it in .env}
    volumes:
      - ./Caddyfile:/etc/caddy/Caddyfile:ro
      - certificates:/data
    networks: [front]

  web:
    <<: *serving
    command: [serve, --host, 0.0.0.0, --no-jobs, --workers, "${WEB_WORKERS:-2}"]
    environment: *settings
    stop_grace_period: 150s
    networks: [front, data]

  worker:
    <<: *serving
    command: [worker, --heartbeat, /tmp/alive]
    environment: *settings
    healthcheck:
      test: [CMD-SHELL, "find /tmp/alive -mmin -1 | grep -q ."]
    stop_grace_period: 30s
    networks: [default, data]

  migrate:
    <<: *as-owner
    build: {context: ../.., dockerfile: infra/Dockerfile}
    command: [migrate]
    environment:
      TRADEHALL_DATABASE_URL: *database
      TRADEHALL_DATABASE_OWNER_URL: &owner postgresql://tradehall_owner:${OWNER_PASSWORD:?set it in .env}@postgres/tradehall?sslmode=disable

  # For `docker compose run`, to back up and restore. It does not wait for the migration, as a restore must come first.
  owner:
    <<: *as-owner
    profiles: [owner]
    command: [--help]
    env_file: *other-settings
    environment:
      <<: *settings
      TRADEHALL_DATABASE_OWNER_URL: *owner
      # A backup from another set-up may hold saved mail, which is of no use here.
      TRADEHALL_HOME: /tmp

  postgres:
    <<: *long-running
    image: postgres:18
    # Errors are logged without their statements and details, which hold customers' data.
    command:
      - postgres
      - --max_connections=300
      - --shared_buffers=256MB
      - --random_page_cost=1.1
      - --default_toast_compression=lz4
      - --log_min_error_statement=panic
      - --log_error_verbosity=terse
    environment:
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set it in .env}
      POSTGRES_INITDB_ARGS: --encoding=UTF8 --locale=C.UTF-8
      OWNER_PASSWORD: ${OWNER_PASSWORD:?set it in .env}
    configs: [{source: first-start, target: /docker-entrypoint-initdb.d/owner.sql}]
    volumes:
      - database:/var/lib/postgresql
    shm_size: 256mb
    healthcheck:
      # Over TCP, which stays closed while the image sets up a new cluster.
      test: [CMD, pg_isready, --host=127.0.0.1, --username=postgres]
      interval: 5s
      start_period: 1m
    stop_grace_period: 1m
    networks: [data]

  valkey:
    <<: *long-running
    image: valkey/valkey:9
    command: [valkey-server, --save, "", --requirepass, "${VALKEY_PASSWORD:?set it in .env}"]
    environment:
      REDISCLI_AUTH: ${VALKEY_PASSWORD:?set it in .env}
    healthcheck:
      test: [CMD-SHELL, "valkey-cli ping | grep -q PONG"]
      interval: 5s
    networks: [data]

configs:
  # Not a mounted file, which Postgres's user could not read in a private checkout. It gets only one try.
  first-start:
    content: |
      -- The owner is no superuser, and `tradehall migrate` makes the serving role.
      \getenv password OWNER_PASSWORD
      CREATE ROLE tradehall_owner LOGIN CREATEROLE PASSWORD :'password';
      CREATE DATABASE tradehall OWNER tradehall_owner;

networks:
  front:
    ipam: {config: [{subnet: *front}]}
  data:
    internal: true

volumes:
  certificates:
  database:
