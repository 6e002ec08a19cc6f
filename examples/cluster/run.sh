#!/usr/bin/env bash
# Two agents on two daemons work together, and go on when one daemon is killed and its disk is lost.
#
#   bash examples/cluster/run.sh
#
# It needs Node 24, a built checkout or the installed package, and nats-server 2.9 or later. It needs no model key,
# listens only on loopback, and leaves nothing behind.
set -euo pipefail
cd "$(dirname "$0")"

# Debian keeps nats-server where only root looks.
PATH="$PATH:/usr/sbin"
command -v nats-server >/dev/null || { echo "Error: this example needs nats-server. Install it first." >&2; exit 1; }

# Settings meant for another daemon must not reach these.
unset "${!CHIDORI_@}"
export CHIDORI_TEST_LLM_RESPONSE="Looks good."

state=$(mktemp -d)
clean_up() {
  for pid in $(jobs -pr); do kill "$pid"; done
  wait
  rm -rf "$state"
}
trap clean_up EXIT

# start <name> <text> <command...>: runs a server in the background, until it has logged the text.
start() {
  local log="$state/$1.log"
  "${@:3}" >"$log" 2>&1 &
  until grep -qs "$2" "$log"; do
    kill -0 $! 2>/dev/null || { cat "$log" >&2; exit 1; }
    sleep 0.1
  done
}

start_node() {
  mkdir "$state/$1"
  start "$1" "Listening on" node ../../bin/chidorid.js --dir "$state/$1" --http 127.0.0.1:0 --nats "$nats" --node "$1"
}

# Shows a command, and sends it to the node east.
chidori() {
  printf '\n$ chidori %s\n' "$*"
  CHIDORI_DIR="$state/east" node ../../bin/chidori.js "$@"
}

start nats "Server is ready" nats-server --jetstream --store_dir "$state/nats" --addr 127.0.0.1 --port -1
nats=$(sed -n 's/.*Listening for client connections on //p' "$state/nats.log")
start_node east
start_node west
west=$!
echo "The daemons east and west have joined through NATS at $nats."

chidori agents spawn writer.ts --name writer
chidori agents spawn reviewer.ts --name reviewer --node west
chidori nodes
chidori agents ask writer write otters

printf '\nKilling west and deleting its disk. East takes the reviewer over in about 5 s.\n'
kill -9 "$west"
wait "$west" 2>/dev/null || true
rm -rf "$state/west"

chidori agents ask writer write herons
chidori nodes
