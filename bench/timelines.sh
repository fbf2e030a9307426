#!/bin/bash
# Draws the timelines of docs/performance-guide.md. `--help` lists the options.
exec python3 -B "$(dirname "$0")/timelines.py" "$@"
