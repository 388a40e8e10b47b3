# A database, a server and two runners on one host. See docs/fleet.md.
name: jidoka

x-database: &database # With no TLS, since the database is on this file's own network.
  JIDOKA_DATABASE_URL: postgres://jidoka:${POSTGRES_PASSWORD:?Set it to letters and digits}@postgres/jidoka?sslmode=disable

x-jidoka: &jidoka
  build: { context: ., dockerfile: Containerfile }
  restart: unless-stopped
  depends_on:
    postgres: { condition: service_healthy }

services:
  postgres:
    image: postgres:17
    restart: unless-stopped
    environment:
      POSTGRES_USER: jidoka
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?Set it to letters and digits}
    ports: ["127.0.0.1:5432:5432"]
    volumes: ["database:/var/lib/postgresql/data"]
    healthcheck:
      test: pg_isready --host 127.0.0.1 --username jidoka
      interval: 2s
      retries: 30

  server:
    <<: *jidoka
    command: serve --host 0.0.0.0 --port 7417 --url http://localhost:7417
    environment:
      <<: *database
      GH_TOKEN:
    ports: ["127.0.0.1:7417:7417"]
    volumes: ["server:/home/jidoka"]

  runner:
    <<: *jidoka
    command: runner
    deploy: { replicas: 2 }
    # Longer than serve.drain.
    stop_grace_period: 45s
    # bubblewrap makes namespaces and mounts /proc in them, which a container's defaults forbid.
    security_opt: [seccomp=unconfined, apparmor=unconfined, systempaths=unconfined]
    environment:
      <<: *database
      GH_TOKEN:
      ANTHROPIC_API_KEY:
      CLAUDE_CODE_OAUTH_TOKEN:
      OPENAI_API_KEY:

volumes:
  database:
  server:
