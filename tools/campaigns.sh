#!/bin/bash
# Runs the long campaigns against the built pipec. See docs/reliability.md, or pass --help.
set -euo pipefail
source "$(dirname "$0")/support/common.sh"

PYTHONPATH=$root/tools exec "$python" -m campaigns --build "$build" "$@"
