# Postgres, workers that fetch, and a refresh on a schedule. See docs/operations.md.
name: scamgraph

x-database: &database
  SCAMGRAPH_DATABASE_URL: postgresql://scamgraph@postgres/scamgraph
  PGPASSWORD: ${POSTGRES_PASSWORD:?Choose a POSTGRES_PASSWORD, in the environment or in .env}

x-scamgraph: &scamgraph
  build: .
  user: "1000"
  init: true
  restart: unless-stopped
  depends_on:
    postgres:
      condition: service_healthy

services:
  postgres:
    image: postgres:18
    user: postgres
    restart: unless-stopped
    shm_size: 1gb
    command: postgres -c shared_buffers=512MB -c max_wal_size=4GB -c max_connections=300
    environment:
      POSTGRES_USER: scamgraph
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?Choose a POSTGRES_PASSWORD, in the environment or in .env}
    ports:
      - 127.0.0.1:${POSTGRES_PORT:-5432}:5432
    volumes:
      - postgres:/var/lib/postgresql
    healthcheck:
      # By TCP, since the server that runs during the first set-up listens on its socket only.
      test: pg_isready --host 127.0.0.1 --username scamgraph
      interval: 5s
      retries: 24

  worker:
    <<: *scamgraph
    command: scamgraph worker
    deploy:
      replicas: ${WORKERS:-1}
    environment:
      <<: *database
      # With no value, each is passed on only if it is set: an empty one would be refused.
      ETHERSCAN_API_KEY:
      ETH_RPC_URL:
      SCAMGRAPH_EXPLORER:
      SCAMGRAPH_RATE:
      SCAMGRAPH_DAILY_LIMIT:

  refresh:
    <<: *scamgraph
    command: sh -c 'while true; do scamgraph refresh --distributed; sleep ${REFRESH_SECONDS:-86400}; done'
    environment:
      <<: *database
      SCAMGRAPH_ALERT:
      SCAMGRAPH_ALERT_MIN_USD:

volumes:
  postgres:
