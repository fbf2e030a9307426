#!/bin/bash
# Times functions of tensors at -O0 and -O2, beside TensorFlow. `--help` lists the options.
exec python3 -B "$(dirname "$0")/graph.py" "$@"
