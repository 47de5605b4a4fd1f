#compdef attune
# Completion of attune for zsh. The program itself says what may come next.

local line
local -a answer whole open
answer=("${(@f)$(${${(Q)words[1]}/#\~\//$HOME/} __complete "${(@Q)words[2,CURRENT-1]}" \
    "${(Q)PREFIX}" 2>/dev/null)}")
compset -p ${#answer[2]}

case $answer[1] in
words)
    for line in $answer[3,-1]; do
        line=${${line%$'\t'}/$'\t'/:}
        if [[ ${line%%:*} == *= ]]; then open+=($line); else whole+=($line); fi
    done
    _describe attune whole -- open -S ''
    ;;
folders) _files -/ ;;
files) _files ;;
program*)
    local -i count=$((${answer[1]#program } + 1))
    shift $count words
    ((CURRENT -= count))
    _normal
    ;;
*) return 1 ;;
esac
