# The first process of a machine. It takes orders on standard input, and ends the machine when that closes.
# Each reply is "MARK<", the output, "MARK=STATUS;", anything, and last "MARK>". MARK comes with the order.

as_user() {
  local user=${1%%:*} group groups home
  shift
  [ "$user" = - ] && exec "$@"
  group=$(id -g "$user" 2>/dev/null) || group=0
  groups=$(id -G "$user" 2>/dev/null) || groups=0
  IFS=: read -r _ _ _ _ _ home _ < <(getent passwd "$user")
  export HOME=${home:-/}
  exec setpriv --reuid="$user" --regid="$group" --groups="${groups// /,}" "$@"
}

# Runs the script in a process group of its own, which a TERM kills.
job() {
  set -m
  as_user "$argument" "$BASH" -c 'LC_ALL=C IFS= read -rd "" __script <&3; exec 3<&-; eval "$__script"' bash \
    3< <(printf '%s\0' "$script") </dev/null 2>&1 &
  trap 'kill -KILL -- -$!; exit' TERM
  wait $!
  printf '%s=%s;' "$mark" $?
}

run() {
  LC_ALL=C IFS= read -rd '' script || exit
  exec {output}< <(job)
  local job=$!
  cat <&"$output" &
  local relay=$!
  # The host asks now and then, since a script may kill both helpers.
  while read -r order || exit; [ "$order" = ask ]; do
    kill -0 "$job" || kill -0 "$relay" || printf '%s=137;' "$mark"
  done
  [ "$order" = exit ] && exit
  [ "$order" = stop ] && kill -TERM "$job"
  # Once the relay is dead, nothing of this script's can reach a later reply.
  kill -KILL "$relay"
  wait "$relay"
  cat <&"$output" >/dev/null &
  exec {output}<&-
}

put() {
  head -c "$argument" | { tar -xpf - --numeric-owner -C / 2>&1; status=$?; cat >/dev/null; exit $status; }
  printf '%s=%s;' "$mark" $?
}

exec 2>/dev/null
hash cat head tar id getent setpriv # now, before an agent can put others ahead of them
printf "the controller is ready"
while read -r order mark argument && [ "$order" != exit ]; do
  printf '%s<' "$mark"
  "$order"
  printf '%s>' "$mark"
done
