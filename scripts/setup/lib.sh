# Helpers for setup.sh. Tools that no system package provides go in one cache folder; test/support/tools.ts finds them.
TOOLS=${JIDOKA_TEST_TOOLS:-${XDG_CACHE_HOME:-$HOME/.cache}/jidoka-tools}
PATH=$PATH:/usr/sbin:/sbin

# need PROGRAM_OR_FILE PACKAGE...: installs the Debian packages unless the program or file is there.
need() {
  probe=$1
  shift
  if [ -e "$probe" ] || command -v "$probe" >/dev/null; then return; fi
  if ! command -v apt-get >/dev/null; then
    echo "Missing $probe. Install it with your package manager (Debian: $*), then try again." >&2
    exit 2
  fi
  as_root=$([ "$(id -u)" = 0 ] || echo sudo)
  [ -n "${apt_updated-}" ] || $as_root apt-get update -qq
  apt_updated=1
  echo "Installing $*" >&2
  $as_root env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "$@" >/dev/null
}

# npm_tool FOLDER PACKAGE@VERSION...: installs pinned npm packages into $TOOLS/FOLDER, once.
npm_tool() {
  folder=$TOOLS/$1
  shift
  if [ "$(cat "$folder/installed" 2>/dev/null)" = "$*" ]; then return; fi
  echo "Installing $*" >&2
  mkdir -p "$folder"
  echo '{ "private": true }' >"$folder/package.json"
  npm install --prefix "$folder" --no-audit --no-fund --loglevel=error "$@" >/dev/null
  echo "$*" >"$folder/installed"
}
