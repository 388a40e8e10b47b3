# What the tests of workspaces and toolchains need.
need git-lfs git-lfs
need ssh-keygen openssh-client
if [ "$(uname)" = Linux ] && [ "$level" = long ]; then
  # Debian's copies of third-party libraries, so that these tests need no registry.
  npm_tool pnpm pnpm@10.34.11
  need /usr/share/doc/python3-venv python3-venv
  need /usr/share/doc/python3-wheel-whl python3-wheel-whl
  need go golang-go
  need /usr/share/gocode/src/github.com/google/uuid golang-github-google-uuid-dev
  need cargo cargo
  need /usr/share/doc/librust-fnv-dev librust-fnv-dev
fi
