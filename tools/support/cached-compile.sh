#!/bin/bash
# A compiler launcher that runs ccache so that one checkout reuses the objects of another.
# Usage, from a Ninja build directory: cached-compile.sh COMPILER ARGUMENT...
set -eu

export CCACHE_BASEDIR=${0%/tools/support/*}
export CCACHE_NOHASHDIR=1
export CCACHE_SLOPPINESS=pch_defines,time_macros,include_file_mtime,include_file_ctime
export CCACHE_PCH_EXTSUM=1

# A precompiled header holds absolute paths, so each checkout builds its own. The files that use it
# are shared all the same: they name it by a relative path, and ccache hashes the ".sum" file beside
# it, a copy of its source, in place of its bytes.
arguments=()
usesHeader=false
for argument in "$@"; do
  case $argument in
    -include-pch) usesHeader=true ;;
    */cmake_pch.hxx)
      if $usesHeader; then argument=${argument#"$PWD"/}; else cp "$argument" "$argument.pch.sum"; fi
      ;;
  esac
  arguments+=("$argument")
done
exec ccache "${arguments[@]}"
