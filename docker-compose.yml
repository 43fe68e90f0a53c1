# Rowgate and its servers on one machine. Every port is published on loopback only.
#
#   docker compose up --build --scale worker=3
#   ROWGATE_BROKER_URL=redis://:rowgate@redis docker compose up    BullMQ in place of RabbitMQ
#   docker compose exec worker rowgate status
#   docker compose port worker 8080                                where the first worker serves HTTP
name: rowgate

services:
  worker:
    build: .
    init: true
    restart: unless-stopped
    stop_grace_period: 45s
    environment:
      DATABASE_URL: postgres://rowgate:${POSTGRES_PASSWORD:-rowgate}@postgres/rowgate
      # Not read from BROKER_URL, which in a developer's shell names a host that a container cannot reach.
      BROKER_URL: ${ROWGATE_BROKER_URL:-amqp://rowgate:${RABBITMQ_PASSWORD:-rowgate}@rabbitmq}
      ROWGATE_TOKEN:
      LOG_LEVEL:
    ports:
      # Docker picks the host's port, so that there can be any number of workers.
      - 127.0.0.1::8080
    volumes:
      - ./config:/app/config:ro
    depends_on:
      postgres: { condition: service_healthy }
      rabbitmq: { condition: service_healthy }
      redis: { condition: service_healthy }

  postgres:
    image: postgres:17-alpine
    restart: unless-stopped
    environment:
      POSTGRES_USER: rowgate
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:-rowgate}
    ports:
      - 127.0.0.1:${POSTGRES_PORT:-5432}:5432
    volumes:
      - postgres:/var/lib/postgresql/data
      # Applied once, when the volume is new.
      - ./config/schema.sql:/docker-entrypoint-initdb.d/schema.sql:ro
    healthcheck:
      # By TCP, which the server opens only after it has applied schema.sql.
      test: [CMD, pg_isready, --host=127.0.0.1, --username=rowgate]
      interval: 2s
      retries: 60

  rabbitmq:
    image: rabbitmq:4-management-alpine
    restart: unless-stopped
    # RabbitMQ files its data under the host's name, and would lose sight of it if that changed.
    hostname: rabbitmq
    environment:
      RABBITMQ_DEFAULT_USER: rowgate
      RABBITMQ_DEFAULT_PASS: ${RABBITMQ_PASSWORD:-rowgate}
    ports:
      - 127.0.0.1:${RABBITMQ_PORT:-5672}:5672
      - 127.0.0.1:${RABBITMQ_MANAGEMENT_PORT:-15672}:15672
    volumes:
      - rabbitmq:/var/lib/rabbitmq
    healthcheck:
      test: [CMD, nc, -z, 127.0.0.1, "5672"]
      interval: 2s
      retries: 60

  redis:
    image: redis:8-alpine
    restart: unless-stopped
    command: [redis-server, --appendonly, "yes", --requirepass, "${REDIS_PASSWORD:-rowgate}"]
    environment:
      REDISCLI_AUTH: ${REDIS_PASSWORD:-rowgate}
    ports:
      - 127.0.0.1:${REDIS_PORT:-6379}:6379
    volumes:
      - redis:/data
    healthcheck:
      test: [CMD-SHELL, redis-cli ping | grep -q PONG]
      interval: 2s
      retries: 60

volumes:
  postgres:
  rabbitmq:
  redis:
