#!/bin/sh
# Runs the side-by-side benchmark on Node 24, or on the Node that BENCH_NODE names. Arguments go to bench/compare.mjs.
set -eu
cd "$(dirname "$0")/.."
. scripts/setup/lib.sh
[ ! -d /dev/shm ] || export TMPDIR="${TMPDIR:-/dev/shm}"
exec "${BENCH_NODE:-$TOOLS/node24/node_modules/.bin/node}" bench/compare.mjs "$@"
