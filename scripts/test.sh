#!/bin/sh
# usage: test.sh [long [FILTER...]]
set -eu
cd "$(dirname "$0")/.."
sh scripts/setup.sh "${1:-test}"
if [ "${1-}" = long ]; then
  shift
  [ $# -gt 0 ] || npx vitest run --project online
  exec sh scripts/offline.sh npx vitest run --project "long*" "$@"
fi
npm run --silent typecheck &
typecheck=$!
npm run --silent lint
wait $typecheck
sh scripts/offline.sh npx vitest run --project quick
