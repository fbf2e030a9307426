#!/bin/bash
# Times pipec beside tf.data, PyTorch and DALI. `--help` lists the options.
exec python3 -B "$(dirname "$0")/compare.py" "$@"
