#!/usr/bin/env bash
# Usage: errors.sh CLEAN_DIRECTORY OUTPUT_FILE. Counts the requests that ended in a server error.
set -euo pipefail
hadoop fs -cat "$1/part-*" | awk '$2 >= 500 { errors++ } END { print errors + 0 }' > errors.txt
hadoop fs -put errors.txt "$2"
