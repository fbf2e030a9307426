#!/bin/bash
# Times each workload with each pass off in turn. `--help` lists the options.
exec python3 -B "$(dirname "$0")/passes.py" "$@"
