#!/bin/bash
# Builds a wheel that needs none of the system packages: it holds the compiler, the libraries of
# the runtime, and their licences. It prints the wheel's path, and needs tools/setup.sh.
#
# Usage: tools/wheel.sh [--python INTERPRETER] [FOLDER]
#   --python  build for another Python than Debian's
#   FOLDER    where the wheel goes; by default dist/
set -euo pipefail
source "$(dirname "$0")/support/common.sh"

# Debian's packages of what is compiled into the wheel, rather than copied into it.
compiled_in=(libmlir-22-dev llvm-22-dev liblld-22-dev libcli11-dev nlohmann-json3-dev
  libfast-float-dev libprotozero-dev)

pip_wheel=("$python_env/bin/python" -m pip wheel --no-build-isolation)
case ${1-} in
  -h | --help) usage && exit ;;
  --python) pip_wheel=("${2:?--python needs an interpreter}" -m pip wheel) && shift 2 ;;
esac
if (($# > 1)) || [[ ${1-} == -* ]]; then usage >&2 && exit 2; fi
folder=$(realpath -m "${1:-$root/dist}")
[[ -x $python_env/bin/auditwheel ]] || die "auditwheel is missing. Run: tools/setup.sh"

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

# Prints the package of a library that auditwheel has renamed, as to libfmt-1a2b3c4d.so.9.1.0.
package_of() {
  local name owner
  name=$(sed -E 's/-[0-9a-f]{8}\.so/.so/' <<<"${1##*/}")
  owner=$(dpkg-query --search "*/$name") || die "no package holds $name, so its licence is unknown"
  echo "${owner%%:*}"
}

# add_licences UNPACKED_WHEEL
add_licences() {
  local licences library package nanobind packages=("${compiled_in[@]}")
  licences=$(echo "$1"/*.dist-info)/licenses
  for library in "$1"/pipec.libs/*; do
    packages+=("$(package_of "$library")")
  done
  for package in "${packages[@]}"; do
    install -D -m 644 "/usr/share/doc/$package/copyright" "$licences/$package.txt" ||
      die "the licence of $package is not installed"
  done
  nanobind=$("$python_env/bin/python" -m nanobind --include_dir)/..
  cp "$nanobind"/../nanobind-*.dist-info/licenses/LICENSE "$licences/nanobind.txt"
  sed '/\*\//q' "$nanobind/ext/robin_map/include/tsl/robin_map.h" >"$licences/robin-map.txt"
  # Debian's files refer to the full texts by their paths.
  grep -oh '/usr/share/common-licenses/[[:alnum:].-]*[[:alnum:]]' "$licences"/*.txt | sort -u |
    xargs install -D -m 644 -t "$licences/common-licenses"
}

# With the same flags as build/, nearly every object comes from ccache.
if grep -qs '^PIPEC_WERROR:BOOL=ON' "$build/CMakeCache.txt"; then
  export CMAKE_ARGS="-DPIPEC_WERROR=ON ${CMAKE_ARGS-}"
fi

say "Building the wheel"
CMAKE_BUILD_PARALLEL_LEVEL=$(job_count) "${pip_wheel[@]}" --no-deps --wheel-dir "$scratch/plain" \
  "$root" >&2

say "Adding the libraries and their licences"
PATH=$python_env/bin:$PATH auditwheel repair --zip-compression-level 0 \
  --wheel-dir "$scratch/repaired" "$scratch"/plain/*.whl >&2
"$python_env/bin/wheel" unpack --dest "$scratch/unpacked" "$scratch"/repaired/*.whl >&2
add_licences "$scratch"/unpacked/*
"$python_env/bin/wheel" pack --dest-dir "$scratch" "$scratch"/unpacked/* >&2

mkdir -p "$folder"
wheel=$(basename "$scratch"/*.whl)
mv "$scratch/$wheel" "$folder/"
echo "$folder/$wheel"
