#!/bin/bash
# Measures --approximate, and caches that are too small for pixels. `--help` lists the options.
exec python3 -B "$(dirname "$0")/decoding.py" "$@"
