#!/usr/bin/env bash
# Installs Debian's Chromium, in which the console is tested.
set -euo pipefail

if ! command -v apt-get >/dev/null; then
  echo "This takes apt-get. Install Chromium or Chrome another way, and set TEST_CHROMIUM to its path." >&2
  exit 1
fi

sudo=''
if ((EUID != 0)); then sudo=sudo; fi

$sudo apt-get update --quiet
$sudo env DEBIAN_FRONTEND=noninteractive apt-get install --yes --quiet --no-install-recommends chromium fonts-dejavu-core
