# Sourced before a check's command. It extends these variables here, since only the sandbox knows their values.
export PATH="$JIDOKA_REPORTS/bin:$PATH"
export PYTHONPATH="${PYTHONPATH:+$PYTHONPATH:}$JIDOKA_REPORTS/python"
export NODE_OPTIONS="--require \"$JIDOKA_REPORTS/node/preload.cjs\"${NODE_OPTIONS:+ $NODE_OPTIONS}"
[ ! -f "$JIDOKA_REPORTS/gradle-build" ] || . "$JIDOKA_REPORTS/bin/jidoka-gradle-init"
[ ! -f "$JIDOKA_REPORTS/only/maven" ] || export MAVEN_OPTS="${MAVEN_OPTS-} $(cat "$JIDOKA_REPORTS/only/maven")"
