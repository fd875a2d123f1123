#!/usr/bin/env bash
# Runs a standalone Spark master and two one-core workers on loopback, for the tests and the benchmark. Prints the
# master's URL once they are up, and stops them when its stdin closes. Needs SPARK_HOME and PYSPARK_PYTHON.
set -euo pipefail
dir=${1:?usage: $0 DIRECTORY}
export SPARK_LOCAL_IP=127.0.0.1 SPARK_LOCAL_HOSTNAME=127.0.0.1 SPARK_LOCAL_DIRS=$dir/local
export SPARK_DAEMON_JAVA_OPTS='-Dspark.master.rest.enabled=false -XX:TieredStopAtLevel=1 -XX:+UseSerialGC'
trap 'kill $(jobs -p) 2>/dev/null || true; wait' EXIT

# start NAME CLASS ARGUMENT…
start() {
  : >"$dir/$1.log"
  "$SPARK_HOME/bin/spark-class" "org.apache.spark.deploy.$2" "${@:3}" --host 127.0.0.1 --port 0 --webui-port 0 \
    >>"$dir/$1.log" 2>&1 &
}

# await COUNT TEXT, in the master's log
await() {
  until (($(grep -c "$2" "$dir/master.log") >= $1)); do
    ((SECONDS < 300)) && kill -0 $! || { tail -n 20 "$dir"/*.log >&2; exit 1; }
    sleep 0.2
  done
}

start master master.Master
await 1 'Starting Spark master at'
url=$(grep -om 1 'spark://[0-9.:]*' "$dir/master.log")
for worker in 1 2; do start "worker$worker" worker.Worker "$url" --cores 1 --memory 2g --work-dir "$dir/worker$worker"; done
await 2 'Registering worker'
echo "$url"
cat >/dev/null
