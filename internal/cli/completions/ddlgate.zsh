#compdef ddlgate
_ddlgate() {
  local -a offers before
  before=("${(@)words[2,CURRENT-1]}")
  compset -P '--[^=]#=' && before+=("${IPREFIX%=}")
  offers=(${(f)"$(ddlgate completion --after -- "${before[@]}" "$PREFIX" 2>/dev/null)"})
  if (( ${#offers} )); then
    offers=("${(@)offers/$'\t'/:}")
    _describe ddlgate offers
  else
    _files
  fi
}

# The file is either loaded from $fpath or sourced.
if [[ $funcstack[1] == _ddlgate ]]; then
  _ddlgate "$@"
else
  compdef _ddlgate ddlgate
fi
