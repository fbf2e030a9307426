#!/bin/bash
# Checks how pipec scales with threads, data and the program. `--help` lists the options.
exec python3 -B "$(dirname "$0")/scaling.py" "$@"
