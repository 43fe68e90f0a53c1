#!/usr/bin/env bash
# Installs the servers that the tests and the benchmark start: conda-forge's builds into a cache folder where
# micromamba is at hand, else Debian's packages.
#
#   scripts/install-servers.sh [--no-root] [postgres] [rabbitmq] [redis] [pgbouncer]
#
# With no name it installs the first three. Only Debian has PgBouncer. --no-root leaves out Debian's packages, which change the system.
# TEST_SERVERS_DIR names another folder for conda-forge's builds.
set -euo pipefail
source "$(dirname "$0")/cache-folder.sh"

declare -a conda_packages=() debian_packages=()
may_use_root=true
needs_debian=false

add_server() {
  case "$1" in
    postgres) conda_packages+=(postgresql); debian_packages+=(postgresql) ;;
    rabbitmq) conda_packages+=(rabbitmq-server); debian_packages+=(rabbitmq-server) ;;
    redis) conda_packages+=(redis-server); debian_packages+=(redis-server) ;;
    pgbouncer) needs_debian=true; debian_packages+=(pgbouncer) ;;
    *) echo "Unknown server \"$1\". Choose from postgres, rabbitmq, redis and pgbouncer." >&2; exit 2 ;;
  esac
}

install_from_conda_forge() {
  local folder="${TEST_SERVERS_DIR:-$cache/servers}" action=create
  if [[ -d "$folder/conda-meta" ]]; then action=install; fi

  micromamba "$action" --yes --quiet --prefix "$folder" --override-channels --channel conda-forge "${conda_packages[@]}" &&
    echo "Installed ${conda_packages[*]} in $folder"
}

install_from_debian() {
  local sudo=''
  if ((EUID != 0)); then sudo=sudo; fi

  $sudo apt-get update --quiet
  $sudo env DEBIAN_FRONTEND=noninteractive apt-get install --yes --quiet --no-install-recommends "${debian_packages[@]}"
}

for argument in "$@"; do
  if [[ "$argument" == --no-root ]]; then may_use_root=false; else add_server "$argument"; fi
done
if ((${#debian_packages[@]} == 0)); then
  for server in postgres rabbitmq redis; do add_server "$server"; done
fi

if ((${#conda_packages[@]} > 0)) && command -v micromamba >/dev/null && install_from_conda_forge; then
  $needs_debian || exit 0
  debian_packages=(pgbouncer)
fi

if ! $may_use_root; then
  echo "Installing without root takes micromamba and access to conda-forge." >&2
  exit 1
fi
if ! command -v apt-get >/dev/null; then
  echo "Could not install ${debian_packages[*]}: that takes apt-get or, but for PgBouncer, micromamba." >&2
  exit 1
fi
install_from_debian
