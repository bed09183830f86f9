# shellcheck shell=bash
# Completes commands and options from the command's own help, and anything else as a file name.

_dimkey_subcommands() {
  "$@" --help 2>/dev/null | sed -n '/^Commands/,/^$/s/^  \([a-z][^ ]*\) .*/\1/p'
}

_dimkey_options() {
  "$@" --help 2>/dev/null | sed -En 's/^(  -., |      )(--[a-z-]+).*/\2/p'
}

_dimkey() {
  local command=("$1") current=${COMP_WORDS[COMP_CWORD]} word choices
  choices=$(_dimkey_subcommands "$1")
  for word in "${COMP_WORDS[@]:1:COMP_CWORD-1}"; do
    if [[ -n $choices && $'\n'$choices$'\n' == *$'\n'"$word"$'\n'* ]]; then
      command+=("$word")
      choices=$(_dimkey_subcommands "${command[@]}")
    fi
  done
  if [[ $current == -* ]]; then
    choices=$(_dimkey_options "${command[@]}")
  elif [[ ${COMP_WORDS[COMP_CWORD - 1]} == [-=]* ]]; then
    choices=
  fi
  mapfile -t COMPREPLY < <(compgen -W "$choices" -- "$current")
}

complete -o default -F _dimkey dimkey
