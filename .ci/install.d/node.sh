#!/usr/bin/env bash
# Every supported major version of Node, and the dictionary that the main paths read on each.
set -euo pipefail
cd "$(dirname "$0")/../.."
scripts/apt-install.sh dict-gcide
for major in 20 22 24 26; do scripts/node-env.sh "$major"; done
