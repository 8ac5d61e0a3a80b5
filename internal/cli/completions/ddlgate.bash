# bash completion for ddlgate. With nothing to offer, bash completes file names.
_ddlgate() {
  local word
  COMPREPLY=()
  while IFS= read -r word; do
    COMPREPLY+=("$word")
  done < <(ddlgate completion --after -- "${COMP_WORDS[@]:1:COMP_CWORD}" 2>/dev/null | cut -f1)
}
complete -o default -F _ddlgate ddlgate
