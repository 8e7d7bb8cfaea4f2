# Two replicas over Valkey, on ports 8787 and 8788 of this machine. docs/deploying.md has the steps.
x-replica: &replica
  build: .
  restart: unless-stopped
  read_only: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  # Longer than server.drainSeconds, so that streams finish.
  stop_grace_period: 40s
  environment:
    COATCHECK_MASTER_KEY: ${COATCHECK_MASTER_KEY:?make one with openssl rand -base64 32}
    COATCHECK_STORE_PASSWORD: ${COATCHECK_STORE_PASSWORD:?make one with openssl rand -hex 24}
  volumes:
    - type: bind
      source: ./gateway.yaml
      target: /etc/coatcheck/config.yaml
      read_only: true
  networks: [default, store]
  depends_on:
    valkey:
      condition: service_healthy

services:
  gateway-1:
    <<: *replica
    ports: ["127.0.0.1:8787:8787"]
  gateway-2:
    <<: *replica
    ports: ["127.0.0.1:8788:8787"]
  valkey:
    image: valkey/valkey:9
    restart: unless-stopped
    command:
      - valkey-server
      - --appendonly
      - "yes"
      - --appendfsync
      - always
      - --maxmemory-policy
      - noeviction
      - --requirepass
      - ${COATCHECK_STORE_PASSWORD}
    environment:
      REDISCLI_AUTH: ${COATCHECK_STORE_PASSWORD}
    healthcheck:
      test: ["CMD-SHELL", "valkey-cli ping | grep -q PONG"]
      interval: 2s
      retries: 30
    volumes: ["store:/data"]
    networks: [store]

networks:
  store:
    internal: true

volumes:
  store:
