# docker compose up --detach --wait
# docker compose exec api cat /data/api-key
# docs/deployment.md explains the rest.
name: covey

x-covey: &covey
  build: .
  restart: unless-stopped
  init: true
  read_only: true
  tmpfs: [/tmp]
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  stop_grace_period: 40s

x-settings: &settings
  COVEY_DATABASE_URL: postgresql://covey@/covey?host=/var/run/postgresql
  COVEY_STORAGE_URL: file:///storage
  # The worker sees here that predictions are being served, and keeps off one core.
  COVEY_TRAFFIC_DIR: /storage

services:
  api:
    <<: *covey
    command: [covey, serve, --workers=0]
    # Eight times the usual weight, since nice counts only within a container. A low
    # weight on the worker instead would let any other busy container starve the jobs.
    cpu_shares: &ahead-of-jobs 8192
    environment:
      <<: *settings
      COVEY_API_KEY: ${COVEY_API_KEY:-}
      COVEY_PROCESSES: ${COVEY_PROCESSES:-1}
      COVEY_WEBHOOK_ALLOW: ${COVEY_WEBHOOK_ALLOW:-}
    ports: ["${COVEY_PUBLISH:-127.0.0.1:8000}:8000"]
    volumes: [api:/data, storage:/storage, socket:/var/run/postgresql]
    depends_on:
      postgres: {condition: service_healthy}

  worker:
    <<: *covey
    command: [covey, worker]
    environment:
      <<: *settings
      COVEY_WORKERS: ${COVEY_WORKERS:-2}
      COVEY_EXTRA_WORKERS: ${COVEY_EXTRA_WORKERS:-}
      COVEY_JOB_TIME_LIMIT_S: ${COVEY_JOB_TIME_LIMIT_S:-}
      COVEY_DASK_SCHEDULER: ${COVEY_DASK_SCHEDULER:-}
    networks: [cluster]
    volumes: [storage:/storage, socket:/var/run/postgresql]
    depends_on:
      postgres: {condition: service_healthy}
    healthcheck:
      test: [CMD, python, -c, "import os, psycopg; psycopg.connect(os.environ['COVEY_DATABASE_URL']).close()"]
      interval: 30s

  # It has no network, so it needs no password: the only way in is the socket's volume.
  postgres:
    image: postgres:17
    restart: unless-stopped
    network_mode: none
    cpu_shares: *ahead-of-jobs
    environment:
      POSTGRES_USER: covey
      POSTGRES_HOST_AUTH_METHOD: trust
    volumes: [database:/var/lib/postgresql/data, socket:/var/run/postgresql]
    healthcheck:
      # Not by the socket, which already answers while the database is being made.
      test: [CMD, pg_isready, --host=127.0.0.1, --port=5432, --username=covey]
      interval: 3s
      start_period: 1m

  # COVEY_DASK_SCHEDULER=tcp://dask-scheduler:8786 docker compose --profile dask up
  dask-scheduler:
    <<: *covey
    profiles: [dask]
    command: [dask, scheduler, --host=dask-scheduler, --port=8786, --no-dashboard, "--dashboard-address=127.0.0.1:8787"]
    networks: [cluster]
    healthcheck:
      test: [CMD, python, -c, "import urllib.request as r; r.urlopen('http://127.0.0.1:8787/health')"]
      interval: 10s
      start_period: 1m

  dask-worker:
    <<: *covey
    profiles: [dask]
    command:
      - dask
      - worker
      - tcp://dask-scheduler:8786
      - --nthreads=${DASK_THREADS:-1}
      - --preload=app.jobs.dask.worker
      - --no-nanny
      - --memory-limit=0
      - --no-dashboard
      - --dashboard-address=127.0.0.1:8790
    networks: [cluster]
    volumes: ["storage:/storage:ro"]
    depends_on:
      dask-scheduler: {condition: service_healthy}
    deploy: {replicas: 2}
    healthcheck:
      test: [CMD, python, -c, "import urllib.request as r; r.urlopen('http://127.0.0.1:8790/health')"]
      interval: 30s
      start_period: 5m

networks:
  # Dask runs any code that it is sent, so this network leads nowhere else.
  cluster: {internal: true}

volumes:
  api:
  database:
  socket:
  storage:
