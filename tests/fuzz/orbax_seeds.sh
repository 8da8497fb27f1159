#!/usr/bin/env bash
# orbax_seeds.sh FOLDER writes each checkpoint of tests/data/orbax as one input of orbax_fuzz.

set -euo pipefail
mkdir -p "$1"
for model in "$(dirname "$0")"/../data/orbax/*/; do
  find "$model/orbax/0/items" -type f -printf '%P\n--\n' -exec cat {} \; -printf '\n--\n' >"$1/$(basename "$model")"
done
