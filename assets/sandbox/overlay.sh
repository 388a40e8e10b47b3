# Runs in a mount namespace of its own, before bubblewrap. usage: overlay.sh MOUNT [LOWER UPPER WORK]... -- COMMAND...
# Each UPPER comes to show LOWER's files beneath its own. Descriptors stand for the paths, which may hold any character.
mount=$1
shift
while [ "$1" != -- ]; do
  layers=lowerdir=/proc/self/fd/4,upperdir=/proc/self/fd/5,workdir=/proc/self/fd/6
  "$mount" -n -t overlay -o "$layers,userxattr,volatile,index=off,xino=off" overlay "$2" 4<"$1" 5<"$2" 6<"$3" || exit 125
  shift 3
done
shift
exec "$@"
