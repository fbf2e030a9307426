#!/bin/bash
# Checks all C++ with clang-format and clang-tidy, and all Python with ruff and mypy.
# It needs `tools/setup.sh --linters` and a finished build.
#
# Usage: tools/lint.sh [--fix] [PATH]...
#   --fix            reformat the files first
#   PATH             check only the files under it
#   PIPEC_BUILD_DIR  another build directory than build/
set -euo pipefail
source "$(dirname "$0")/support/common.sh"

fix=false
case ${1-} in
  -h | --help) usage && exit ;;
  --fix) fix=true && shift ;;
esac
[[ -e $linter_venv/complete ]] || die "the linters are missing. Run: tools/setup.sh --linters"

cxx=() cxx_sources=() python_files=() python_sources=() package_sources=()
(($#)) || set -- "$root"
listing=$(realpath -e "$@" | xargs -d '\n' git -C "$root" -c core.quotePath=false \
  ls-files --cached --others --exclude-standard --)
cd "$root"
while read -r file; do
  [[ -f $file ]] || continue
  case $file in
    *.h | *.cu) cxx+=("$file") ;;
    # Without the CUDA Toolkit these are not built, and clang-tidy cannot read them.
    test/Cuda/*.cpp) cxx+=("$file") && [[ -d $build/test/driver ]] && cxx_sources+=("$file") ;;
    *.c | *.cpp) cxx+=("$file") cxx_sources+=("$file") ;;
    test/*.py) python_files+=("$file") ;;
    python/*.py | python/*.pyi | examples/*.py | bench/time_python.py)
      python_files+=("$file") package_sources+=("$file")
      ;;
    *.py | *.pyi) python_files+=("$file") python_sources+=("$file") ;;
  esac
done <<<"$listing"

failed=()
check() {
  say "$1"
  "${@:2}" || failed+=("$1")
}

# Checks the package and its examples against the types of the libraries that they import.
check_package_types() {
  local interpreter=$python_env/bin/python lenient=()
  if ! "$interpreter" -c 'import importlib.util as u; exit(not u.find_spec("torch"))'; then
    say "The frameworks' types count as Any. To check them too, run: tools/setup.sh --trainers"
    lenient=(--allow-subclassing-any --allow-untyped-decorators --no-warn-return-any
      --no-warn-unused-ignores)
  fi
  MYPYPATH=python "$linter_venv/bin/mypy" --strict "${lenient[@]}" \
    --python-executable "$interpreter" --cache-dir "$user_cache/mypy" "$@"
}

if ((${#cxx[@]})); then
  if $fix; then clang-format-22 -i "${cxx[@]}"; fi
  check clang-format clang-format-22 --dry-run --Werror "${cxx[@]}"
fi
if ((${#python_files[@]})); then
  if $fix; then "$linter_venv/bin/ruff" format --quiet "${python_files[@]}"; fi
  check "ruff check" "$linter_venv/bin/ruff" check "${python_files[@]}"
  check "ruff format" "$linter_venv/bin/ruff" format --diff "${python_files[@]}"
fi
if ((${#python_sources[@]})); then
  check mypy "$linter_venv/bin/mypy" --strict "${python_sources[@]}"
fi
if ((${#package_sources[@]})); then
  check "mypy on the package" check_package_types "${package_sources[@]}"
fi
if ((${#cxx_sources[@]})); then
  check clang-tidy "$python" tools/support/run_clang_tidy.py --build "$build" \
    --cache "$user_cache/clang-tidy" --jobs "$(job_count)" "${cxx_sources[@]}"
fi

((${#failed[@]} == 0)) || die "these checks failed: $(IFS=, && echo "${failed[*]}")"
