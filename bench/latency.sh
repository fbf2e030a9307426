#!/bin/bash
# Times how well untuned programs hide latency, beside tuned tf.data. `--help` lists the options.
exec python3 -B "$(dirname "$0")/latency.py" "$@"
