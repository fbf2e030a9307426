#!/bin/bash
# Packs the checks for a GPU into a folder. Copy it to any x86-64-v3 Linux machine that has NVIDIA's
# driver, and run FOLDER/check there.
#
# Usage: tools/pack-gpu-checks.sh [--no-build] [FOLDER]
#   --no-build       use the build as it is
#   FOLDER           new or empty; by default gpu-checks in the build directory, which is replaced
#   PIPEC_BUILD_DIR  another build directory than build/
set -euo pipefail
source "$(dirname "$0")/support/common.sh"

case ${1-} in
  -h | --help) usage && exit ;;
  --no-build) shift ;;
  -*) usage >&2 && exit 2 ;;
  *) "$root/tools/build.sh" ;;
esac
if (($# == 0)); then rm -rf "$build/gpu-checks"; fi
pack=$(realpath -m "${1:-$build/gpu-checks}")
[[ -z $(ls -A "$pack" 2>/dev/null) ]] || die "'$pack' is not empty"
mkdir -p "$pack/lib"
cd "$pack"

say "Compiling the pipelines"
compile() { "$build/bin/pipec" build --cpu x86-64-v3 "$@"; }
cp "$root"/bench/gpu/{check,figures.pipe} .
compile figures.pipe -o figures.so
# The host's twin has the same name, lines and columns, so that its messages are the same too.
sed 's/\.to_device()/            /' "$root/bench/gpu/agreement.pipe" >agreement.pipe
compile agreement.pipe -o agreement-host.so
cp "$root/bench/gpu/agreement.pipe" .
compile agreement.pipe -O0 -o agreement-O0.so
compile agreement.pipe -O2 -o agreement-O2.so

say "Copying the programs and their libraries"
programs=("$build/bin/pipec-gpu-checks")
if [[ -e $build/bin/train-on-gpu ]]; then
  programs+=("$build/bin/train-on-gpu")
  compile "$root/examples/cuda/photos.pipe" -o trainer.so
fi
cp "${programs[@]}" .
ldd "${programs[@]}" | awk '$2 == "=>" { print $3 }' | sort -u | xargs -d '\n' cp -L -t lib
# The driver needs these, and they must match the C library beside them.
c_library=$(ldd "${programs[0]}" | awk '$1 == "libc.so.6" { print $3 }')
cp -L "${c_library%/*}"/{libdl.so.2,libpthread.so.0,librt.so.1} lib
cp -L "${c_library%/*}/ld-linux-x86-64.so.2" lib/ld.so

say "Generating photographs"
PYTHONPATH=$root/test/Integration "$python" -B - <<'PYTHON'
from pathlib import Path
from pictures import save, scene
from PIL import Image

for index in range(64):
    # Each class has a tint, which the trainer can learn.
    bands = list(scene(375, 500 - index, seed=index).split())
    bands[index % 3] = bands[index % 3].point(lambda value: value // 2)
    save(Image.merge("RGB", bands), Path("photos", str(index % 3), f"{index:02}.jpg"), quality=85)
PYTHON

say "Packed $(du -sm . | cut -f1) MB. On the GPU's machine, run: ${pack##*/}/check"
