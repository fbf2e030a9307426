# What the scripts in tools/ share. It is sourced, not run.

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd -P)
build=$(realpath -m "${PIPEC_BUILD_DIR:-$root/build}")
user_cache=${XDG_CACHE_HOME:-$HOME/.cache}/pipec-dev

# Debian's own Python, the one that sees python3-numpy and python3-pytest.
python=/usr/bin/python3

# The environment for which the Python package is built, and in which it is tested.
python_env=$user_cache/python-env

python_linters=(ruff==0.17.8 mypy==2.5.0)
linter_venv=$user_cache/$(IFS=_ && echo "${python_linters[*]//==/-}")

say() { printf '==> %s\n' "$*" >&2; }

die() {
  printf '%s: error: %s\n' "${0##*/}" "$*" >&2
  exit 1
}

# Prints the comment that opens the script.
usage() { sed -n '2,/^[^#]/s/^# \?//p' "$0"; }

# One job for each core, as far as a container's quotas and 1.5 GiB a job allow.
job_count() {
  local jobs quota period kib limit
  jobs=$(nproc)
  if read -r quota period 2>/dev/null </sys/fs/cgroup/cpu.max && [[ $quota != max ]]; then
    limit=$(((quota + period - 1) / period))
    jobs=$((limit < jobs ? limit : jobs))
  fi
  kib=$(awk '$1 == "MemAvailable:" { print $2 }' /proc/meminfo)
  if read -r limit 2>/dev/null </sys/fs/cgroup/memory.max && [[ $limit != max ]]; then
    kib=$((limit / 1024 < kib ? limit / 1024 : kib))
  fi
  limit=$((kib / (1536 * 1024)))
  jobs=$((limit < jobs ? limit : jobs))
  echo "${PIPEC_JOBS:-$((jobs > 1 ? jobs : 1))}"
}
