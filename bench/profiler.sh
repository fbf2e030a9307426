#!/bin/bash
# Measures what profiling costs, and checks its forecasts for caches. `--help` lists the options.
exec python3 -B "$(dirname "$0")/profiler.py" "$@"
