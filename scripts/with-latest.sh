#!/usr/bin/env bash
# Runs a command on conda-forge's servers and a current Node LTS, which it installs on first use.
#
#   scripts/with-latest.sh [--servers | --node] COMMAND…
#
# An option chooses one of the two, and leaves the other as the system has it.
set -euo pipefail
scripts="$(dirname "$0")"
source "$scripts/cache-folder.sh"

node_major=24

use_servers() {
  export TEST_SERVERS_DIR="$cache/servers"
  # A running server that the environment names would be tested in their place.
  unset TEST_POSTGRES_URL TEST_RABBITMQ_URL TEST_REDIS_URL

  for program in initdb rabbitmq-server redis-server; do
    [[ -x "$TEST_SERVERS_DIR/bin/$program" ]] || "$scripts/install-servers.sh" --no-root
  done
}

use_node() {
  local folder="$cache/node-$node_major"
  if [[ ! -x "$folder/bin/node" ]]; then
    micromamba create --yes --quiet --prefix "$folder" --override-channels --channel conda-forge "nodejs=$node_major"
  fi
  export PATH="$folder/bin:$PATH"
}

case "${1:-}" in
  --servers) shift; use_servers ;;
  --node) shift; use_node ;;
  '' | -*) echo "Usage: $0 [--servers | --node] COMMAND…" >&2; exit 2 ;;
  *) use_servers; use_node ;;
esac

exec "$@"
