# What the tests of the sandbox need.
need curl curl
need perl perl-base
if [ "$(uname)" = Linux ]; then
  need /usr/lib/postgresql postgresql
  if [ "$level" = long ]; then
    need podman podman
    need runc runc
  fi
fi
