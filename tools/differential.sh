#!/bin/bash
# Checks the built pipec on random programs. See docs/testing.md, or pass --help.
set -euo pipefail
source "$(dirname "$0")/support/common.sh"

PYTHONPATH=$root/tools exec "$python" -m differential --pipec "$build/bin/pipec" "$@"
