# Airflow on PostgreSQL, with the provider, dags/ and the sandbox. For trying things out: see docs/docker.md.
name: lineage-migrate

x-image: &image
  build: {context: ., dockerfile: docker/Dockerfile}
  init: true

x-airflow: &airflow
  <<: *image
  environment:
    AIRFLOW__DATABASE__SQL_ALCHEMY_CONN: postgresql+psycopg2://airflow:airflow@postgres/airflow
    AIRFLOW__CORE__EXECUTOR: LocalExecutor
    AIRFLOW__CORE__PARALLELISM: "4"
    AIRFLOW__CORE__LOAD_EXAMPLES: "False"
    AIRFLOW__CORE__DAGS_ARE_PAUSED_AT_CREATION: "False"
    AIRFLOW__CORE__EXECUTION_API_SERVER_URL: http://api-server:8080/execution/
    AIRFLOW__CORE__SIMPLE_AUTH_MANAGER_USERS: admin:admin
    AIRFLOW__API__BASE_URL: http://127.0.0.1:${AIRFLOW_PORT:-8080}
  volumes:
    # One home: the services share the logs, and the keys that `migrate` writes into airflow.cfg.
    - airflow-home:/opt/airflow
    - ./dags:/opt/airflow/dags:ro
    - sandbox:/opt/sandbox:ro

services:
  postgres:
    image: postgres:16
    environment: {POSTGRES_USER: airflow, POSTGRES_PASSWORD: airflow, POSTGRES_DB: airflow}
    volumes: [postgres:/var/lib/postgresql/data]
    healthcheck:
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, airflow]
      interval: 3s
      retries: 40

  sandbox:
    <<: *image
    entrypoint: [python, /opt/docker/sandbox.py, /opt/sandbox]
    volumes: [sandbox:/opt/sandbox]
    healthcheck:
      test: [CMD, test, -f, /opt/sandbox/loaded]
      interval: 3s
      retries: 40

  migrate:
    <<: *airflow
    command: [airflow, db, migrate]
    depends_on:
      postgres: {condition: service_healthy}

  api-server:
    <<: *airflow
    command: [airflow, api-server]
    ports: ["127.0.0.1:${AIRFLOW_PORT:-8080}:8080"]
    healthcheck:
      test: [CMD, curl, --fail, --silent, "http://127.0.0.1:8080/api/v2/version"]
      interval: 5s
      retries: 40
    depends_on:
      migrate: {condition: service_completed_successfully}

  dag-processor:
    <<: *airflow
    command: [airflow, dag-processor]
    depends_on:
      migrate: {condition: service_completed_successfully}

  scheduler:
    <<: *airflow
    command: [python, /opt/docker/with_sandbox.py, /opt/sandbox, airflow, scheduler, --skip-serve-logs]
    # The sandbox listens on 127.0.0.1 alone, so the container that runs the tasks shares its network.
    network_mode: service:sandbox
    depends_on:
      api-server: {condition: service_healthy}
      sandbox: {condition: service_healthy, restart: true}

volumes:
  airflow-home:
  postgres:
  sandbox:
