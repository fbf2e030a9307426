#!/bin/bash
# Times a compilation, and a run with the compile cache warm. `--help` lists the options.
exec python3 -B "$(dirname "$0")/compile_times.py" "$@"
