#!/usr/bin/env bash
# The database servers that the workflow tests start on loopback, and Luigi for the workflow benchmark.
set -euo pipefail
cd "$(dirname "$0")/../.."
scripts/apt-install.sh postgresql mariadb-server
scripts/conda-env.sh luigi
