#!/usr/bin/env bash
# Prints the path of a Node binary of the given version (24, or 26.15), installing it on first use: conda-forge's build, or
# the npm package `node` where there is no micromamba or conda-forge lacks that version for this processor.
set -euo pipefail
[[ ${1:-} =~ ^[0-9]+(\.[0-9]+)?$ ]] || { echo "usage: $0 MAJOR[.MINOR]" >&2; exit 2; }
prefix=${MR_TOOLS:-${XDG_CACHE_HOME:-$HOME/.cache}/mr-tools}/node-$1
if [[ ! -e $prefix/.complete ]]; then
  rm -rf "$prefix"
  if ! { command -v micromamba >/dev/null &&
    micromamba create --yes --quiet --prefix "$prefix" --channel conda-forge "nodejs=$1" >&2; }; then
    rm -rf "$prefix"
    mkdir -p "$prefix/bin"
    npm install --prefix "$prefix" --no-audit --no-fund --ignore-scripts=false "node@$1" >&2
    ln -s ../node_modules/node/bin/node "$prefix/bin/node"
  fi
  [[ $("$prefix/bin/node" --version) == "v$1."* ]] || { echo "$prefix/bin/node is not Node $1" >&2; exit 1; }
  touch "$prefix/.complete"
fi
echo "$prefix/bin/node"
