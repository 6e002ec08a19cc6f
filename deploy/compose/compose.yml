# Two daemons on one NATS server, with Prometheus and Grafana. See docs/deployment.md.
name: chidori

x-daemon: &daemon
  build:
    context: ../..
    dockerfile: deploy/Dockerfile
  init: true
  restart: unless-stopped
  stop_grace_period: 40s
  read_only: true
  tmpfs: [/tmp]
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  environment:
    CHIDORI_API_KEY: ${CHIDORI_API_KEY:?set it to one random key}
    CHIDORI_NATS_URL: nats://nats:4222
    CHIDORI_NATS_TOKEN: ${CHIDORI_NATS_TOKEN:?set it to a random token}
    CHIDORI_APP_MANIFEST: /app/chidori.app.yml
    # Passed on if they are set.
    CHIDORI_POLICY:
    ANTHROPIC_API_KEY:
    OPENAI_API_KEY:
  depends_on:
    nats:
      condition: service_healthy

services:
  nats:
    image: nats:2.11-alpine
    command: [--config, /etc/nats/nats.conf]
    restart: unless-stopped
    environment:
      # NATS parses a variable as it does its file, so a token that starts with a digit needs the inner quotes.
      NATS_TOKEN: '"${CHIDORI_NATS_TOKEN}"'
    volumes:
      - ./nats.conf:/etc/nats/nats.conf:ro
      - nats:/data
    healthcheck:
      test: [CMD, wget, -q, -O, /dev/null, "http://127.0.0.1:8222/healthz"]
      interval: 2s
      retries: 30

  east:
    <<: *daemon
    command: [--node, east, --retain, 30d, --grace, 30s]
    ports: ["127.0.0.1:8080:8080"]
    volumes:
      - east:/data
      - ${CHIDORI_APP_DIR:-../../examples/support-desk}:/app:ro

  west:
    <<: *daemon
    command: [--node, west, --retain, 30d, --grace, 30s]
    ports: ["127.0.0.1:8081:8080"]
    volumes:
      - west:/data
      - ${CHIDORI_APP_DIR:-../../examples/support-desk}:/app:ro

  prometheus:
    image: prom/prometheus:v3.5.0
    restart: unless-stopped
    ports: ["127.0.0.1:9090:9090"]
    secrets: [chidori_api_key]
    volumes:
      - ./prometheus.yml:/etc/prometheus/prometheus.yml:ro
      - ../monitoring/alerts.yml:/etc/prometheus/alerts.yml:ro
      - prometheus:/prometheus

  grafana:
    image: grafana/grafana:12.1.0
    restart: unless-stopped
    ports: ["127.0.0.1:3000:3000"]
    environment:
      GF_SECURITY_ADMIN_PASSWORD: ${GRAFANA_PASSWORD:?set it to a password for Grafana}
    volumes:
      - ./grafana-datasource.yml:/etc/grafana/provisioning/datasources/prometheus.yml:ro
      - ./grafana-dashboards.yml:/etc/grafana/provisioning/dashboards/chidori.yml:ro
      - ../monitoring/dashboard.json:/etc/grafana/dashboards/chidori.json:ro
      - grafana:/var/lib/grafana

secrets:
  chidori_api_key:
    environment: CHIDORI_API_KEY

volumes:
  nats:
  east:
  west:
  prometheus:
  grafana:
