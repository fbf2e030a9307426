#!/bin/bash
# Prints the tables of results that run.sh saved, and draws their chart. `--help` lists the options.
exec python3 -B "$(dirname "$0")/report.py" "$@"
