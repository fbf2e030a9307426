#!/bin/bash
# Installs what is missing, builds, and runs the tests. The last line is "N passed, N failed".
#
# Usage: tools/test.sh [--no-build] [lit] [unit] [integration] [python] [wheel]
#   PIPEC_BUILD_DIR  another build directory than build/
set -euo pipefail
source "$(dirname "$0")/support/common.sh"

case ${1-} in
  -h | --help) usage && exit ;;
  --no-build) shift ;;
  *)
    if ! "$root/tools/setup.sh" || ! "$root/tools/build.sh"; then
      say "The build failed, so no test ran"
      echo "0 passed, 1 failed"
      exit 1
    fi
    ;;
esac
exec "$python" "$root/tools/support/run_tests.py" --build "$build" --jobs "$(job_count)" \
  --python "$python_env/bin/python" "$@"
