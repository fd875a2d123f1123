#!/usr/bin/env bash
# Every supported major version of Node, and the dictionary that the main paths read on each.
set -euo pipefail
cd "$(dirname "$0")/../.."
scripts/apt-install.sh dict-gcide
for version in 20 22 24 26.15; do scripts/node-env.sh "$version"; done
