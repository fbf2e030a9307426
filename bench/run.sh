#!/bin/bash
# Times pipec beside other loaders. `--help` lists the options.
exec python3 -B "$(dirname "$0")/compare.py" "$@"
