#!/usr/bin/env bash
# Checks the Spark driver's format, style and types. .ci/install.d/spark.sh installs the tools.
set -euo pipefail
cd "$(dirname "$0")/.."
driver=src/spark/driver.py
black --check --quiet --diff --line-length 120 "$driver"
flake8 --max-line-length 120 --extend-ignore E203 "$driver"

# Only pyspark is shown to mypy: the stubs of its dependencies may be too new for it.
mkdir -p build/python
ln -sfn "$("$(scripts/conda-env.sh spark)/bin/python" -c 'import pyspark; print(pyspark.__path__[0])')" build/python/pyspark
mypy --config-file scripts/mypy.ini "$driver"
