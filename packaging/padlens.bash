# Completes verbs and options from padlens's own help, and file names otherwise.
_padlens() {
  local word=${COMP_WORDS[COMP_CWORD]} choices=
  if [ "$COMP_CWORD" = 1 ]; then
    choices=$(padlens --help | sed -n 's/^  \([a-z]\+\)  \+[A-Z].*/\1/p')
  elif [[ $word == -* && ${COMP_WORDS[1]} != lldb && ${COMP_WORDS[1]} != gdb ]]; then
    choices=$(padlens help "${COMP_WORDS[1]}" | sed -n 's/^  \(--[a-z-]\+\).*/\1/p')
  fi
  mapfile -t COMPREPLY < <(compgen -W "$choices" -- "$word")
}
complete -o default -F _padlens padlens
