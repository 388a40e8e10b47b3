#!/bin/sh
# Runs a command in a network namespace that has only loopback, so that nothing under test can reach a real service.
set -eu
[ "$(uname)" = Linux ] || exec "$@"
up='PATH=$PATH:/usr/sbin:/sbin ip link set lo up && exec "$@"'
if [ "$(id -u)" = 0 ]; then exec unshare --net sh -c "$up" sh "$@"; fi
exec unshare --map-root-user --net sh -c "$up" sh "$@"
