#!/usr/bin/env bash
# A JDK, to compile and run the programs of Oozie's java action.
set -euo pipefail
command -v javac >/dev/null || bash "$(dirname "$0")/../../scripts/apt-install.sh" default-jdk-headless
