#!/bin/bash
# Configures build/, unless it is configured already, and builds it. The Python package is built
# for the environment that tools/setup.sh made, unless -DPIPEC_BUILD_PYTHON=OFF is given.
#
# Usage: tools/build.sh [-DOPTION=VALUE]... [TARGET]...
#   PIPEC_BUILD_DIR  another build directory
#   PIPEC_JOBS       the number of jobs; by default, what the cores and the memory allow
set -euo pipefail
source "$(dirname "$0")/support/common.sh"

options=()
targets=()
for argument in "$@"; do
  case $argument in
    -h | --help) usage && exit ;;
    -D*) options+=("$argument") ;;
    -*) usage >&2 && exit 2 ;;
    *) targets+=(--target "$argument") ;;
  esac
done

is_configured() { [[ -e $build/build.ninja || -e $build/Makefile ]]; }
names_python() { is_configured && grep -q '^Python_EXECUTABLE:' "$build/CMakeCache.txt"; }

if [[ -x $python_env/bin/python ]] && ! names_python; then
  options=(-DPIPEC_BUILD_PYTHON=ON -DPython_EXECUTABLE="$python_env/bin/python" "${options[@]}")
fi

if ! is_configured; then
  # A configuration that failed, for want of a package say, may have left a cache behind.
  cmake --fresh -S "$root" -B "$build" -G Ninja \
    -DCMAKE_C_COMPILER=clang-22 -DCMAKE_CXX_COMPILER=clang++-22 \
    -DCMAKE_CXX_COMPILER_LAUNCHER="$root/tools/support/cached-compile.sh" "${options[@]}"
elif ((${#options[@]})); then
  cmake -S "$root" -B "$build" "${options[@]}"
fi
cmake --build "$build" --parallel "$(job_count)" "${targets[@]}"
