#!/bin/bash
# Compiles an example pipeline, shows what the compiler did to it, and feeds it to a C++ program.
# It first installs what is missing, and builds.
#
# Usage: tools/demo.sh [--no-build] [PHOTO_FOLDER]
#   With no folder, it trains a classifier on Fashion-MNIST.
#   With one, it decodes, augments and batches the JPEG and PNG files in it.
set -euo pipefail
source "$(dirname "$0")/support/common.sh"

needs_build=true
case ${1-} in
  -h | --help) usage && exit ;;
  --no-build) needs_build=false && shift ;;
esac
if (($# > 1)) || [[ ${1-} == -* ]]; then usage >&2 && exit 2; fi

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

# count_photos FOLDER FIND_OPTION...
count_photos() {
  { find -L "$@" -type f -iregex '.*/[^./][^/]*\.\(jpe?g\|png\)' -printf . 2>/dev/null || :; } | wc -c
}

# Sets `photos` to a folder that has the given one's photos in a subfolder for each class.
choose_photos() {
  [[ -d $1 ]] || die "'$1' is not a folder"
  photos=$(realpath "$1")
  local loose sorted
  loose=$(count_photos "$photos" -maxdepth 1)
  sorted=$(count_photos "$photos" -mindepth 2)
  ((loose + sorted)) || die "'$1' holds no JPEG or PNG files"
  if ((loose > sorted)); then
    say "'$1' is not sorted into a subfolder for each class, so all of it counts as one class"
    mkdir "$scratch/classes"
    ln -s "$photos" "$scratch/classes/photos"
    photos=$scratch/classes
  fi
}

# Prints a command, then runs it from the build's programs.
show() {
  printf '\n$ %s\n' "${*//"$scratch"\//}"
  "$build/bin/$1" "${@:2}"
}

if (($#)); then
  choose_photos "$1"
  example=photos consumer=(read-photos "$scratch/photos.so" "$photos")
else
  example=fashion_mnist consumer=(train-fashion-mnist "$scratch/fashion_mnist.so")
fi

if $needs_build; then
  "$root/tools/setup.sh"
  "$root/tools/build.sh" pipec "${consumer[0]}"
fi

cd "$root"
printf '\n$ cat %s\n' "examples/$example.pipe"
cat "examples/$example.pipe"
show pipec explain "examples/$example.pipe" --pipeline train
show pipec build "examples/$example.pipe" -o "$scratch/$example.so"
show "${consumer[@]}"
