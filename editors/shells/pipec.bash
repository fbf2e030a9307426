# Completion of pipec for bash. The command itself says what may follow.

# Splits a line into `words`, without their quoting. Bash's own words keep it, and also end at = or :.
_pipec_split() {
  local line=$1 word='' quote='' started='' index character
  words=()
  for ((index = 0; index < ${#line}; index++)); do
    character=${line:index:1}
    if [[ $character == \\ && $quote != \' ]]; then
      word+=${line:(++index):1}
    elif [[ $character == "$quote" ]]; then
      quote=''
    elif [[ $quote ]]; then
      word+=$character
    elif [[ $character == [\"\'] ]]; then
      quote=$character
    elif [[ $character == [[:space:]] ]]; then
      [[ ! $started ]] || words+=("$word")
      word='' started=''
      continue
    else
      word+=$character
    fi
    started=yes
  done
  words+=("$word")
}

# Lists the paths that start with $1. Folders end with a slash.
_pipec_paths() (
  shopt -s nullglob
  shopt -u failglob
  set +f
  start=${1/#\~\//$HOME/}
  for path in "$start"*; do
    [[ ! -d $path ]] || path+=/
    printf '%s\n' "$1${path#"$start"}"
  done
)

_pipec() {
  local line=${COMP_LINE:0:COMP_POINT} words kept lines kind extensions head match matches=()
  # Bash replaces only $2, which may be the last part of a word.
  _pipec_split "${line%"$2"}"
  kept=${words[-1]}
  _pipec_split "$line"
  mapfile -t lines < <("${1/#\~/$HOME}" __complete "${words[@]:1}" 2>/dev/null)
  read -r kind extensions <<<"${lines[0]-}"
  head=${lines[1]-}
  for match in "${lines[@]:2}"; do
    matches+=("${match%%$'\t'*}")
  done

  if [[ $kind == files || $kind == folders ]]; then
    compopt -o filenames
    while IFS= read -r match; do
      if [[ $match == */ ]]; then
        # Bash adds the slash itself where it sees the whole path.
        [[ $kept != "$head" ]] || match=${match%/}
      elif [[ $kind == folders || ($extensions && " $extensions " != *" ${match##*.} "*) ]]; then
        continue
      fi
      matches+=("$match")
    done < <(_pipec_paths "${words[-1]#"$head"}")
  fi

  COMPREPLY=()
  for match in "${matches[@]}"; do
    match=$head$match
    COMPREPLY+=("${match#"$kept"}")
  done
  [[ ${COMPREPLY[0]-} != *[=/] ]] || compopt -o nospace
}

complete -F _pipec pipec
