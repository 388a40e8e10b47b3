#!/bin/sh
# Installs what is missing, then builds. usage: setup.sh run | bench | test | long
set -eu
cd "$(dirname "$0")/.."
. scripts/setup/lib.sh
level=${1:-test}

need git git
[ "$(uname)" != Linux ] || need bwrap bubblewrap
[ node_modules/.package-lock.json -nt package-lock.json ] || npm ci --ignore-scripts --no-audit --no-fund

if [ "$level" != run ]; then
  [ "$(uname)" != Linux ] || need ip iproute2
  npm_tool node24 node@24.24.0
fi
if [ "$level" = bench ]; then need /usr/bin/time time; fi
if [ "$level" = test ] || [ "$level" = long ]; then
  for part in scripts/setup/for-*.sh; do . "./$part"; done
fi
npm run --silent build
