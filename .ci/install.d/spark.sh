#!/usr/bin/env bash
# Spark and Java for the runner's tests, and the linters of its Python driver.
set -euo pipefail
cd "$(dirname "$0")/../.."
scripts/apt-install.sh black flake8 mypy procps
command -v java >/dev/null || scripts/apt-install.sh default-jre-headless
scripts/conda-env.sh spark
