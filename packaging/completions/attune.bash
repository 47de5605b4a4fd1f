# Completion of attune for bash. The program itself says what may come next.

_attune() {
    # Bash also splits words at = and :, so those that touch are joined again.
    local line=${COMP_LINE:0:COMP_POINT} words=() starts=() i
    for ((i = 0; i <= COMP_CWORD; i++)); do
        if ((i == 0)) || [[ $line == [[:space:]]* ]]; then
            line=${line#"${line%%[![:space:]]*}"}
            words+=("") starts+=("$i")
        fi
        words[-1]+=${line:0:${#COMP_WORDS[i]}}
        line=${line:${#COMP_WORDS[i]}}
    done

    local kind index stem word kept=${words[-1]%"$2"}
    COMPREPLY=()
    {
        read -r kind index
        IFS= read -r stem
        while IFS=$'\t' read -r word _; do
            word=$stem$word
            COMPREPLY+=("${word#"$kept"}")
        done
    } < <("${1/#\~\//$HOME/}" __complete "${words[@]:1}" 2>/dev/null)

    case $kind in
    words) [[ ${COMPREPLY[0]-} != *= ]] || compopt -o nospace ;;
    folders) compopt -o dirnames ;;
    files) compopt -o default ;;
    program)
        if declare -F _command_offset >/dev/null; then
            _command_offset "${starts[index + 1]}"
        else
            compopt -o default -o filenames
            ((index + 2 < ${#words[@]})) || mapfile -t COMPREPLY < <(compgen -c -- "$2")
        fi
        ;;
    esac
}

complete -F _attune attune
