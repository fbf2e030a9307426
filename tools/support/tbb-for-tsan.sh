#!/bin/bash
# Builds Debian's source of oneTBB with ThreadSanitizer, into the user's cache. With the plain
# library, the sanitizer does not see how tasks are handed over, and reports races that are none.
set -euo pipefail
source "$(dirname "$0")/common.sh"

prefix=$user_cache/tbb-tsan
[[ -e $prefix/complete ]] && exit
say "Building oneTBB with ThreadSanitizer into $prefix"
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"

# Lists of its own, so that the machine needs no deb-src line and none is added to it.
mkdir -p lists/partial
apt-get indextargets --format 'deb-src $(REPO_URI) $(RELEASE) $(COMPONENT)' \
  'Origin: Debian' 'Identifier: Packages' 'Component: main' | sort -u >sources.list
apt=(apt-get -qq -o Dir::Etc::SourceList="$work/sources.list" -o Dir::Etc::SourceParts=-
  -o Dir::State::Lists="$work/lists" -o Dir::Cache="$work" -o APT::Sandbox::User="$(id -un)")
"${apt[@]}" update
"${apt[@]}" source onetbb >/dev/null

cmake -S onetbb-*/ -B build -G Ninja --log-level=WARNING -DCMAKE_INSTALL_PREFIX="$prefix" \
  -DCMAKE_CXX_COMPILER=clang++-22 -DCMAKE_CXX_FLAGS=-w \
  -DCMAKE_BUILD_TYPE=RelWithDebInfo -DCMAKE_CXX_FLAGS_RELWITHDEBINFO="-O1 -gline-tables-only" \
  -DTBB_SANITIZE=thread -DTBB_TEST=OFF -DTBB_STRICT=OFF -DTBBMALLOC_BUILD=OFF \
  -DTBB_ENABLE_IPO=OFF -DTBB_DISABLE_HWLOC_AUTOMATIC_SEARCH=ON
cmake --build build --parallel "$(job_count)" --target install >/dev/null
touch "$prefix/complete"
