# Completion of pipec for fish. The command itself says what may follow.

function __pipec_complete
    set -l words (commandline -opc)
    set -l current (commandline -ct | string unescape)
    set -l program (string replace -r '^~' $HOME -- $words[1])
    set -l lines ($program __complete $words[2..] "$current" 2>/dev/null)
    set -l paths (string split ' ' -- $lines[1])
    set -l prefix $lines[2]
    set -l value (string sub -s (math 1 + (string length -- "$prefix")) -- "$current" |
        string escape -n | string replace -r '^\\\\~' '~')

    set -l choices $lines[3..]
    if contains -- "$paths[1]" files folders
        set -l wanted '/$'
        if set -q paths[2]
            set wanted "/\$|\.(?:"(string join '|' $paths[2..])")\$"
        else if test $paths[1] = files
            set wanted .
        end
        # A command that has no completions gets those of paths.
        set -a choices (complete -C "__pipec_paths $value" | string match -re $wanted)
    end
    string join \n -- "$prefix"$choices
end

complete -c pipec -f -a '(__pipec_complete)'
