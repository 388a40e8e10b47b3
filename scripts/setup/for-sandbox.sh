# What the tests of the sandbox need.
need curl curl
need openssl openssl
need perl perl-base
if [ "$(uname)" = Linux ]; then
  need ps procps
  need /usr/lib/postgresql postgresql
fi
if [ "$(uname)" = Linux ] && [ "$level" = long ]; then
  need podman podman uidmap
  need runc runc
  need g++ g++
  need make make
  need go golang-go
  need cargo cargo
  need mvn maven default-jdk-headless
  need /usr/share/doc/python3-venv python3-venv
  npm_tool pnpm pnpm@10.34.11
  npm_tool yarn @yarnpkg/cli-dist@4.19.0
fi
