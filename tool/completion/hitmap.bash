# Completion for hitmap, under the bash-completion package. Verbs, flags and values are read from --help, so that
# they are always those of the hitmap being typed.
# shellcheck shell=bash

_hitmap_offer() {
    mapfile -t COMPREPLY < <(compgen -W "$1" -- "$cur")
}

# Only the part after the last comma is completed.
_hitmap_offer_list() {
    local head=${cur%"${cur##*,}"}
    mapfile -t COMPREPLY < <(compgen -W "$1" -- "${cur##*,}")
    COMPREPLY=("${COMPREPLY[@]/#/"$head"}")
}

# Takes a flag's operand and its description. One that has a fixed set of values ends in "a, b or c", which stands
# alone or after a colon, and may be followed by the default.
_hitmap_value() {
    local operand=$1 description=${2% (default*} values
    local choices='(^|: )(([[:alnum:]-]+, )*[[:alnum:]-]+) or ([[:alnum:]-]+)$'
    case $operand in
    FILE | RECORDING) _filedir ;;
    DIR) _filedir -d ;;
    COMMAND) _hitmap_shell_command ;;
    PID*) _hitmap_offer_list "$(cd /proc && compgen -G '[0-9]*')" ;;
    *)
        [[ $description =~ $choices ]] || return 0
        values="${BASH_REMATCH[2]//,/} ${BASH_REMATCH[4]}"
        if [[ $operand == *'[,'* ]]; then _hitmap_offer_list "$values"; else _hitmap_offer "$values"; fi
        ;;
    esac
}

# A command that is one word of hitmap's, as for compare.
_hitmap_shell_command() {
    compopt -o filenames
    mapfile -t COMPREPLY < <(compgen -c -- "$cur")
}

# Hands the line, from this one of `words` on, to that command's own completion. It counts in COMP_WORDS, which bash
# has also split at each = and colon.
_hitmap_command_from() {
    local before offset=0
    printf -v before %s "${words[@]:0:$1}"
    while [[ $before ]] && ((offset < COMP_CWORD)); do
        before=${before#"${COMP_WORDS[offset++]}"}
    done
    _command_offset "$offset"
}

_hitmap() {
    # shellcheck disable=SC2034 # _init_completion sets them all
    local cur prev words cword split
    _init_completion -s -n : || return
    local hitmap=${words[0]/#\~\//$HOME/} verb=${words[1]}

    if ((cword == 1)); then
        if [[ $cur == -* ]]; then
            _hitmap_offer '--help --version'
        else
            _hitmap_offer "$("$hitmap" --help 2>/dev/null | sed -nE 's/^  ([a-z]+) .*/\1/p')"
        fi
        return
    fi
    if [[ $verb == cc ]]; then
        if [[ ${words[2]} == -- ]] && ((cword > 2)); then _hitmap_command_from 3; else _hitmap_command_from 2; fi
        return
    fi

    local -A operands=() descriptions=()
    local help line flag flags='' entry='^  ((-.), )?(--[a-z-]+)(=([^ ]+))? +(.*)'
    help=$("$hitmap" "$verb" --help 2>/dev/null) || return 0
    while IFS='' read -r line; do
        [[ $line =~ $entry ]] || continue
        flags+=" ${BASH_REMATCH[3]}"
        for flag in ${BASH_REMATCH[2]} "${BASH_REMATCH[3]}"; do
            operands[$flag]=${BASH_REMATCH[5]}
            descriptions[$flag]=${BASH_REMATCH[6]}
        done
    done <<<"$help"

    # As hitmap reads the line: flags end at --, and for a verb that runs a command, at the first other word.
    local i runs_command='' ended=''
    [[ $help == *'-- COMMAND...'* ]] && runs_command=1
    flag=''
    for ((i = 2; i < cword; i++)); do
        if [[ $flag ]]; then
            flag=''
        elif [[ ${words[i]} == -- ]]; then
            ((ended = ++i))
            break
        elif [[ ${words[i]} == -* ]]; then
            [[ ${operands[${words[i]}]-} ]] && flag=${words[i]}
        elif [[ $runs_command ]]; then
            ended=$i
            break
        fi
    done
    [[ ! $ended && ! $flag && ${words[cword]} == --*=* ]] && flag=$prev

    if [[ $flag ]]; then
        _hitmap_value "${operands[$flag]-}" "${descriptions[$flag]-}"
    elif [[ ! $ended && $cur == -* || $verb == doctor ]]; then
        _hitmap_offer "$flags"
    elif [[ $runs_command ]]; then
        _hitmap_command_from "${ended:-$cword}"
    elif [[ $verb == compare ]]; then
        _hitmap_shell_command
    else
        _filedir
    fi
}

complete -F _hitmap hitmap
