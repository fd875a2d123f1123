#!/bin/sh
# npm's `prepare`. For `npm install -g GIT_URL`, npm hands `-g` on to the install that should fetch the build tools
# into its temporary clone. That leaves the clone without them and, unless `--install-links` is given, links the
# global package to a directory that is about to be deleted.
set -eu
if [ "${npm_config_global:-}" = true ]; then
  if [ -n "${_PACOTE_NO_PREPARE_:-}" ] && [ "${npm_config_install_links:-}" != true ]; then
    echo 'To install mr globally from a git URL, add a flag: npm install -g --install-links URL' >&2
    exit 1
  fi
  [ -e node_modules/.bin/tsc ] || npm ci --global=false --prefix . --include=dev --ignore-scripts --no-audit --no-fund
fi
npm run build --global=false
