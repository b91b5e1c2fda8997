# Postgres, workers that fetch, and a refresh that keeps running. See docs/operations.md.
name: scamgraph

x-settings: &settings
  SCAMGRAPH_DATABASE_URL: postgresql://scamgraph@postgres/scamgraph
  PGPASSWORD: ${POSTGRES_PASSWORD:?Choose a POSTGRES_PASSWORD, in the environment or in .env}
  # With no value, each is passed on only if it is set: an empty one would be refused.
  ETH_RPC_URL:
  ETHERSCAN_API_KEY:
  BLOCKSCOUT_API_KEY:
  ETHPLORER_API_KEY:
  SCAMGRAPH_CHAIN:
  SCAMGRAPH_EXPLORER:
  SCAMGRAPH_RPC:
  SCAMGRAPH_DEFAULT_EXPLORER:
  SCAMGRAPH_RATE:
  SCAMGRAPH_DAILY_LIMIT:
  SCAMGRAPH_OFFLINE:
  SCAMGRAPH_NO_SYNC:
  SCAMGRAPH_MAX_AGE:
  SCAMGRAPH_LABEL_MIRROR:
  SCAMGRAPH_LEAVE_OUT:
  SCAMGRAPH_PRICE_URL:
  SCAMGRAPH_NAMETAG_URL:
  SCAMGRAPH_METADATA_URL:
  SCAMGRAPH_ETHPLORER_URL:
  SCAMGRAPH_ALERT:
  SCAMGRAPH_ALERT_MIN_USD:
  SCAMGRAPH_ETHERSCAN_API_KEY:
  SCAMGRAPH_BLOCKSCOUT_API_KEY:
  SCAMGRAPH_ETHPLORER_API_KEY:

x-scamgraph: &scamgraph
  build: .
  user: "1000"
  init: true
  environment: *settings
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

  refresh:
    <<: *scamgraph
    command: scamgraph refresh --distributed --every ${REFRESH_SECONDS:-60}s

volumes:
  postgres:
