# One image for the server and the runners. Add your projects' toolchains in an image built on this one.
ARG BASE=node:24-bookworm-slim

FROM $BASE AS package
WORKDIR /source
COPY . .
RUN npm ci --ignore-scripts && npm run build && npm pack --ignore-scripts --pack-destination /tmp

FROM $BASE
RUN apt-get update \
  && apt-get install -y --no-install-recommends bubblewrap ca-certificates git openssh-client perl-base tini \
  && rm -rf /var/lib/apt/lists/*
COPY --from=package /tmp/jidoka-*.tgz /tmp/
ARG AGENTS="@anthropic-ai/claude-code @openai/codex"
RUN npm install --global /tmp/jidoka-*.tgz $AGENTS && rm /tmp/jidoka-*.tgz && npm cache clean --force
RUN useradd --create-home --shell /bin/sh jidoka
USER jidoka
WORKDIR /home/jidoka
ENTRYPOINT ["tini", "--", "jidoka"]
CMD ["runner"]
