# The bot with NapCat. Settings come from .env in this folder: see docs/operations.md. Needs Compose 2.23.2.
name: evidence

x-service: &service
  restart: unless-stopped
  logging:
    driver: local

services:
  bot:
    <<: *service
    build:
      context: ..
      dockerfile: deploy/Dockerfile
      args:
        EXTRAS: ${EXTRAS:-}
        PIP_INDEX_URL:
    env_file: .env
    environment:
      # These outrank .env. No port is published, so only the other containers reach the bot.
      HOST: 0.0.0.0
      PORT: "8080"
      EVIDENCE_DATA_DIR: /data/evidence
      EVIDENCE_LOCALHOST: host.docker.internal
      ONEBOT_ACCESS_TOKEN: ${ONEBOT_ACCESS_TOKEN:?put a long random token of letters and digits in deploy/.env}
    extra_hosts:
      - host.docker.internal:host-gateway
    volumes:
      - data:/data
    init: true
    read_only: true
    tmpfs:
      - /tmp
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
    stop_grace_period: 60s

  napcat:
    <<: *service
    image: mlikiowa/napcat-docker:latest
    environment:
      # Its entry point starts as root, and runs QQ as this user.
      NAPCAT_UID: "1000"
      NAPCAT_GID: "1000"
      WEBUI_TOKEN: ${NAPCAT_WEBUI_TOKEN:?put another long random token of letters and digits in deploy/.env}
      ACCOUNT: ${NAPCAT_ACCOUNT:-}
      # It copies /app/templates/$MODE.json to the OneBot settings that a new account starts with.
      MODE: evidence
    configs:
      - source: onebot
        target: /app/templates/evidence.json
    ports:
      - 127.0.0.1:6099:6099
    volumes:
      - napcat-config:/app/napcat/config
      - napcat-qq:/app/.config/QQ
    networks:
      default:
        # With another address, QQ asks for a new login.
        mac_address: "02:42:ac:11:00:02"

  # The console shares the bot's port with OneBot, so this publishes its path alone.
  console:
    <<: *service
    image: nginxinc/nginx-unprivileged:stable-alpine
    configs:
      - source: console
        target: /etc/nginx/conf.d/default.conf
    ports:
      - 127.0.0.1:8080:8080
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
    depends_on:
      bot:
        condition: service_started
        restart: true

configs:
  onebot:
    content: |
      {
        "network": {
          "websocketClients": [
            {
              "enable": true,
              "name": "evidence",
              "url": "ws://bot:8080/onebot/v11/ws",
              "token": "${ONEBOT_ACCESS_TOKEN}",
              "messagePostFormat": "array",
              "reportSelfMessage": false,
              "debug": false,
              "heartInterval": 30000,
              "reconnectInterval": 5000
            }
          ],
          "httpServers": [],
          "httpSseServers": [],
          "httpClients": [],
          "websocketServers": []
        }
      }
  console:
    content: |
      server {
        listen 8080;
        # A URL may hold what was searched for.
        access_log off;
        error_log stderr crit;
        absolute_redirect off;
        location / { return 404; }
        location /evidence {
          proxy_pass http://bot:8080;
          proxy_http_version 1.1;
          proxy_set_header Host $$http_host;
          proxy_buffering off;
          proxy_request_buffering off;
          proxy_read_timeout 10m;
          client_max_body_size 0;
        }
      }

volumes:
  data:
  napcat-config:
  napcat-qq:
