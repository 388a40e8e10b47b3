# Runs a command where no pid namespace can end its children. usage: watch.sh MARK FAREWELL COMMAND...
# Descriptor 3 leads to jidoka. When it closes, by choice or by SIGKILL, a watcher runs the shell text FAREWELL. Then
# it ends every process that carries MARK in its environment, their descendants, and the command's process group.
mark=JIDOKA_PROCESS_TREE=$1
farewell=$2
shift 2

if [ -d /proc/self ]; then
  marked() { grep -lsF "$mark" /proc/[0-9]*/environ | cut -d/ -f3; }
  parents() { grep -s ^PPid: /proc/[0-9]*/status | awk -F'[/\t]' '{ print $3, $NF }'; }
else
  marked() { ps -AEww -o pid=,command= | grep "${mark%?}[${mark#"${mark%?}"}]" | awk '{ print $1 }'; }
  parents() { ps -A -o pid=,ppid=; }
fi

with_descendants() {
  parents | awk -v roots="$*" '
    { children[$2] = children[$2] " " $1 }
    END {
      count = split(roots, queue, " ")
      for (at = 1; at <= count; at++) {
        print queue[at]
        found = split(children[queue[at]], more, " ")
        for (each = 1; each <= found; each++) queue[++count] = more[each]
      }
    }'
}

watch() {
  trap '' HUP INT TERM PIPE
  read -r _ <&3
  eval "$farewell"
  PATH=/usr/bin:/bin:$PATH
  while pids=$(marked) && [ -n "$pids" ]; do
    kill -STOP $pids
    kill -KILL $(with_descendants $pids) || sleep 0.05
  done
  kill -KILL 0
}

(watch </dev/null >/dev/null 2>&1 &)
export "$mark"
exec "$@" 3>&-
