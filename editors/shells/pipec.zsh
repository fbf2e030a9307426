#compdef pipec
# Completion of pipec for zsh. The command itself says what may follow.

_pipec() {
  local -a lines paths choices
  lines=("${(@f)$(${(Q)~words[1]} __complete "${(@Q)words[2,CURRENT-1]}" "${(Q)PREFIX}" 2>/dev/null)}")
  paths=(${=lines[1]})
  # An = may be quoted, so the start that stays is found by counting them.
  local equals=${lines[2]//[^=]}
  [[ -z $equals ]] || compset -P $#equals '*='
  lines=("${(@)lines[3,-1]}")
  choices=("${(@)${(@)lines//:/\\:}/$'\t'/:}")

  local -i before=$compstate[nmatches]
  if [[ $choices[1] == *= ]]; then
    _describe parameter choices -S ''
  else
    _describe choice choices
  fi
  if [[ $paths[1] == folders ]]; then
    _files -/
  elif (($#paths > 1)); then
    _files -g "*.(${(j:|:)paths[2,-1]})(-.)"
  elif [[ $paths[1] == files ]]; then
    _files
  fi
  (($compstate[nmatches] > before))
}

if [[ $funcstack[1] == _pipec ]]; then
  _pipec "$@"
else
  compdef _pipec pipec
fi
