# fish completion for ddlgate. With nothing to offer, fish completes file names.
function __ddlgate_offers
    set -l words (commandline -opc)
    set -l current (commandline -ct)
    ddlgate completion --after -- $words[2..] "$current" 2>/dev/null
end
complete -c ddlgate -n '__ddlgate_offers | string length -q' -f -a '(__ddlgate_offers)'
