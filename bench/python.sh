#!/bin/bash
# Times the Python package beside the native loader. `--help` lists the options.
exec python3 -B "$(dirname "$0")/from_python.py" "$@"
