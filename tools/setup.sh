#!/bin/bash
# Installs whichever Debian 12 packages pipec needs and the machine lacks, and makes the
# environment in which the Python package is built and tested.
#
# Usage: tools/setup.sh [--linters] [--servers] [--trainers] [--sanitizers]
#   --linters     also install what tools/lint.sh needs
#   --servers     also install nginx and SeaweedFS, for the tests of remote storage
#   --trainers    also install PyTorch, JAX, TensorFlow and Ray, for the tests that use them (8 GB)
#   --sanitizers  also install what the CMake presets asan and tsan need
set -euo pipefail
source "$(dirname "$0")/support/common.sh"

toolchain=(cmake make ninja-build ccache g++ clang-22 git python3-dev python3-venv)
compiler=(libmlir-22-dev mlir-22-tools llvm-22-dev liblld-22-dev libzstd-dev zlib1g-dev)
runtime=(libtbb-dev libjpeg62-turbo-dev libspng-dev libhwy-dev libisal-dev libxxhash-dev
  libfmt-dev nlohmann-json3-dev libcli11-dev libwebp-dev libcurl4-openssl-dev libsimdjson-dev
  libfast-float-dev libprotozero-dev libfarmhash-dev libutf8proc-dev libpugixml-dev)
tests=(llvm-22-tools libgtest-dev libgmock-dev python3-numpy python3-pil python3-pytest
  python3-pytest-xdist python3-pandas dataset-fashion-mnist zstd pkgconf dpkg-dev file
  libclang-rt-22-dev graphviz zsh fish)
linters=(clang-format-22 clang-tidy-22)
sanitizers=(lld-22)
# What nginx links, and what makes its certificates.
servers=(libcrypt1 libpcre2-8-0 libssl3 openssl)

# From PyPI, at the versions in support/python-versions.txt.
python_packages=(nanobind scikit-build-core build auditwheel patchelf wheel numpy pillow
  pytest pytest-xdist babi)
trainers=(torch jax tensorflow-cpu ray pyarrow tokenizers)

as_root() {
  if ((EUID == 0)); then
    "$@"
  else
    sudo "$@"
  fi
}

install_missing() {
  command -v apt-get >/dev/null ||
    die "this is not Debian. Install the equivalents of these packages, then run tools/build.sh: $*"
  local package missing=()
  for package in "$@"; do
    dpkg-query -W -f '${db:Status-Status}\n' "$package" 2>/dev/null | grep -qx installed ||
      missing+=("$package")
  done
  ((${#missing[@]})) || return 0
  ((EUID == 0)) || command -v sudo >/dev/null ||
    die "sudo is absent. As root, run: apt-get update && apt-get install ${missing[*]}"

  say "Installing ${missing[*]}"
  # One unreachable source of packages need not stop an install from the others.
  as_root apt-get update -qq || say "apt-get update failed; trying the lists at hand"
  as_root env DEBIAN_FRONTEND=noninteractive \
    apt-get install -y -qq --no-install-recommends "${missing[@]}" ||
    die "apt-get failed. On Debian 12, LLVM 22 comes from the bookworm-security suite."
}

# uv installs the trainers in under a minute, and asks no registry when nothing is missing.
install_python_packages() {
  local pinned=(--quiet --constraint "$root/tools/support/python-versions.txt")
  if [[ ! -x $python_env/bin/uv ]]; then
    say "Making the Python environment $python_env"
    [[ -x $python_env/bin/pip ]] || "$python" -m venv "$python_env"
    "$python_env/bin/pip" install "${pinned[@]}" uv
  fi
  "$python_env/bin/uv" pip install --system-certs --python "$python_env/bin/python" \
    "${pinned[@]}" "${python_packages[@]}"
}

install_python_linters() {
  [[ -e $linter_venv/complete ]] && return
  say "Installing ${python_linters[*]} into $linter_venv"
  "$python" -m venv --clear "$linter_venv"
  "$linter_venv/bin/pip" install --quiet "${python_linters[@]}"
  touch "$linter_venv/complete"
}

# Unpacks the package, since installing it would start a server on port 80.
install_nginx() {
  local folder=$user_cache/nginx
  [[ -x $folder/usr/sbin/nginx ]] && return
  say "Unpacking nginx into $folder"
  mkdir -p "$folder"
  (
    cd "$folder"
    apt-get download -qq nginx || { as_root apt-get update -qq && apt-get download -qq nginx; }
    dpkg-deb --extract nginx_*.deb .
    rm nginx_*.deb
  )
}

install_seaweedfs() {
  local folder=$user_cache/seaweedfs
  [[ -x $folder/bin/weed ]] && return
  command -v micromamba >/dev/null ||
    die "SeaweedFS comes from conda-forge. Install micromamba, or leave out --servers."
  say "Installing SeaweedFS into $folder"
  micromamba create --quiet --yes --prefix "$folder" --channel conda-forge seaweedfs=4.18
}

packages=("${toolchain[@]}" "${compiler[@]}" "${runtime[@]}" "${tests[@]}")
steps=(install_python_packages)
for argument in "$@"; do
  case $argument in
    --linters) packages+=("${linters[@]}") && steps+=(install_python_linters) ;;
    --servers) packages+=("${servers[@]}") && steps+=(install_nginx install_seaweedfs) ;;
    --trainers) python_packages+=("${trainers[@]}") ;;
    --sanitizers) packages+=("${sanitizers[@]}") && steps+=("$root/tools/support/tbb-for-tsan.sh") ;;
    -h | --help) usage && exit ;;
    *) usage >&2 && exit 2 ;;
  esac
done
install_missing "${packages[@]}"
for step in "${steps[@]}"; do
  "$step"
done
