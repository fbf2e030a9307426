#!/bin/bash
# Times the photos as tar shards from a server that delays each reply. `--help` lists the options.
exec python3 -B "$(dirname "$0")/remote.py" "$@"
