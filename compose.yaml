# One machine: Temporal, a worker and the API. The bucket and the link secret are in the volume "data".
name: vulnlake

x-vulnlake: &vulnlake
  build: .
  init: true
  restart: unless-stopped
  stop_grace_period: 30s
  volumes: [data:/data]
  environment:
    VULNLAKE_TEMPORAL: temporal:7233
    VULNLAKE_BASE_URL: http://localhost:8080
    # Both ports are published on loopback only. Behind a public proxy, use "public".
    VULNLAKE_LIMITS: private
    VULNLAKE_NVD_API_KEY: ${VULNLAKE_NVD_API_KEY:-}
    VULNLAKE_GITHUB_TOKEN: ${VULNLAKE_GITHUB_TOKEN:-}
    VULNLAKE_SMTP: ${VULNLAKE_SMTP:-}

services:
  temporal:
    image: temporalio/temporal:1.5.1
    command: [server, start-dev, --ip, 0.0.0.0, --db-filename, /home/temporal/temporal.db]
    restart: unless-stopped
    volumes: [temporal:/home/temporal]
    ports: ["127.0.0.1:8233:8233"]
    healthcheck:
      test: [CMD, temporal, operator, cluster, health]
      interval: 5s

  worker:
    <<: *vulnlake
    command: [worker]
    depends_on:
      temporal: { condition: service_healthy }

  api:
    <<: *vulnlake
    command: [serve]
    ports: ["127.0.0.1:8080:8080"]
    healthcheck:
      test: [CMD, node, -e, "fetch('http://127.0.0.1:8080/ready').then(({ ok }) => process.exit(ok ? 0 : 1))"]
      interval: 15s
      start_period: 1h

volumes:
  data:
  temporal:
