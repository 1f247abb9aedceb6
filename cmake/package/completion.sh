# shellcheck shell=bash
# Bash completion for weft. It asks the program, so it knows whatever that accepts.

# _weft_help PROGRAM WORDS...: an empty environment hides any MPI launcher.
_weft_help() {
    local program
    program=$(type -P -- "${1/#\~/$HOME}") || return
    env -i LD_LIBRARY_PATH="${LD_LIBRARY_PATH-}" ARGP_HELP_FMT=rmargin=2000 \
        "$program" "${@:2}" --help 2>&1
}

# _weft_values PROGRAM COMMAND OPTION: an option with fixed choices lists them as it refuses another.
_weft_values() {
    if [[ $3 == --backend ]]; then
        _weft_help "$1" "$2" | sed -nE '/^ *--backend=/{s/^ *[^ ]+|\([^)]*\)|,| or\b//g;p}'
    else
        _weft_help "$1" "$2" "$3" '?' | sed -n "/^weft: $3: /s/.* is not one of //p" | tr -d ,
    fi
}

_weft() {
    local word=${COMP_WORDS[COMP_CWORD]} option=${COMP_WORDS[COMP_CWORD - 1]} chosen='' words=''
    # Bash splits --option=value at the sign.
    if [[ $word == = ]]; then
        word=
    elif [[ $option == = ]]; then
        option=${COMP_WORDS[COMP_CWORD - 2]}
    fi
    if ((COMP_CWORD == 1)); then
        words="--help --version $(_weft_help "$1" | sed -nE 's/^  ([a-z]+)  .*/\1/p')"
    elif [[ $word == -* ]]; then
        words=$(_weft_help "$1" "${COMP_WORDS[1]}" | sed -nE 's/^ +(-., )?(--[A-Za-z-]+).*/\2/p')
    elif [[ $option =~ ^--[A-Za-z-]+$ ]]; then
        words=$(_weft_values "$1" "${COMP_WORDS[1]}" "$option")
        chosen=${word%"${word##*,}"}
    fi
    mapfile -t COMPREPLY < <(compgen -P "$chosen" -W "$words" -- "${word#"$chosen"}")
}

complete -o default -F _weft weft
