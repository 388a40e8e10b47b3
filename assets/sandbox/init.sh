# The first process of every sandbox. usage: init.sh COMMAND...
# It starts the relay and the services, then the command. Lines on stderr that begin with the byte 1 tell jidoka how far
# it came.
report() { printf '\001%s\n' "$1" >&2 || exit 125; }
# Under bubblewrap the command comes in variables, which this text makes into arguments.
eval "${JIDOKA_WORDS-}"

# usage: start_service RUN READY SECONDS. A service may put itself in the background, so only a failing exit counts.
start_service() {
  notes=$(mktemp -d) || exit 125
  (/bin/sh -c "$1" || : >"$notes/failed") </dev/null >>"$notes/log" 2>&1 &
  (
    until /bin/sh -c "$2" >"$notes/probe" 2>&1; do
      [ ! -e "$notes/failed" ] || exit 1
      sleep 0.05
    done
  ) </dev/null >/dev/null 2>&1 &
  probe=$!
  (sleep "$3" && kill -9 $probe) </dev/null >/dev/null 2>&1 &
  timer=$!
  wait $probe 2>/dev/null
  outcome=$?
  kill -9 $timer 2>/dev/null
  wait $timer 2>/dev/null
  [ $outcome = 0 ] || cat "$notes/log" "$notes/probe" 2>/dev/null | tail -c 4000 >&2
  rm -rf "$notes"
  [ $outcome = 0 ] || exit 125
}

# Node gives a child sockets, on which Linux cannot open /dev/stdin, /dev/stdout or /dev/stderr, and Node cannot make a
# pipe. A here-document is one, so jidoka is offered three, whose other ends it opens through /proc.
exec 6<<END 7<<END 8<<END
.
END
.
END
.
END
if [ -p /proc/self/fd/6 ]; then
  read -r _ <&6 && read -r _ <&7 && read -r _ <&8
  exec 7>/proc/self/fd/7 8>/proc/self/fd/8
fi

report alive
if [ -n "${JIDOKA_RELAY_PORTS-}" ]; then
  LC_ALL=C PERL5OPT= "${JIDOKA_RELAY_PERL:-perl}" "${0%/*}/relay.pl" /run/jidoka/socket $JIDOKA_RELAY_PORTS || exit 125
fi
# Copied from inside, where a link that an earlier command left in the home folder leads nowhere.
[ -z "${JIDOKA_HOME_FILES-}" ] || cp -R "$JIDOKA_HOME_FILES/." "$HOME" 2>/dev/null
# The sandbox dies with jidoka only if jidoka lived until it was made. An answer proves that; without one, nothing runs.
read -r jidoka_streams || exit 125
eval "${JIDOKA_SERVICES-}" 6<&- 7>&- 8>&-
unset JIDOKA_WORDS JIDOKA_SERVICES JIDOKA_RELAY_PORTS JIDOKA_RELAY_PERL JIDOKA_HOME_FILES

report started
# This shell stays, to reap orphans; its own remarks ("Killed") are not the command's output.
if [ "$jidoka_streams" = pipes ]; then exec <&6 >&7 2>&8; fi
exec 9>&2 2>/dev/null 6<&- 7>&- 8>&-
(exec "$@" 2>&9 9>&-)
status=$?
# 137 is kept to mean that this shell itself was killed. Jidoka reads 160, which no signal gives, as the command's 137.
exit $((status == 137 ? 160 : status))
