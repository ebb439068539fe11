package cli

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/fcos-prep/fcos-prep/internal/syntax/shell"
)

func completionCommand(in *invocation) error {
	shells := map[string]func() string{"bash": bashCompletion, "fish": fishCompletion, "zsh": zshCompletion}
	write, known := shells[strings.Join(in.args, " ")]
	if !known {
		return usagef("completion takes one of bash, fish and zsh")
	}
	return output(write())
}

func (f flagInfo) names() []string {
	if f.short == "" {
		return []string{"--" + f.name}
	}
	return []string{"--" + f.name, "-" + f.short}
}

// namedFirst puts the command without a name last, where it is a case statement's default.
func namedFirst() []command {
	all := commands()
	return append(all[1:], all[0])
}

func bashCompletion() string {
	var cases strings.Builder
	for _, c := range namedFirst() {
		var names []string
		fmt.Fprintf(&cases, "\t%s)\n", cmp.Or(c.name, "*"))
		for _, flag := range c.describeFlags() {
			if names = append(names, flag.names()...); len(flag.choices) > 0 && !flag.valueIsOptional {
				fmt.Fprintf(&cases, "\t\t[[ $previous != --%s ]] || words=%s\n",
					flag.name, shell.Quote(strings.Join(flag.choices, " ")))
			}
		}
		fmt.Fprintf(&cases, "\t\t[[ $current != -* ]] || words=%s\n\t\t;;\n", shell.Quote(strings.Join(names, " ")))
	}
	return fmt.Sprintf(`_fcos_prep() {
	local current=$2 previous=$3 words=''
	case ${COMP_WORDS[1]} in
%s	esac
	mapfile -t COMPREPLY < <(compgen -W "$words" -- "$current")
	if [[ -z $words && $COMP_CWORD == 1 ]]; then
		mapfile -t COMPREPLY < <(compgen -W %s -f -- "$current")
	fi
}
complete -o default -o filenames -F _fcos_prep fcos-prep
`, cases.String(), shell.Quote(strings.Join(commandNames(), " ")))
}

func zshCompletion() string {
	var cases strings.Builder
	for _, c := range namedFirst() {
		fmt.Fprintf(&cases, "%s)\n\t_arguments -s", cmp.Or(c.name, "*"))
		for _, flag := range c.describeFlags() {
			action := "_files"
			if len(flag.choices) > 0 {
				action = "(" + strings.Join(flag.choices, " ") + ")"
			}
			for _, name := range flag.names() {
				description := "[" + strings.NewReplacer("[", `\[`, "]", `\]`, ":", `\:`).Replace(flag.usage) + "]"
				if flag.valueIsOptional {
					name += "=-"
				}
				if flag.placeholder != "" {
					description += ":value:" + action
				}
				fmt.Fprintf(&cases, " \\\n\t\t%s", shell.Quote("*"+name+description))
			}
		}
		cases.WriteString(" \\\n\t\t'*:file:_files'\n\t;;\n")
	}
	return fmt.Sprintf("#compdef fcos-prep\n(( CURRENT != 2 )) || compadd %s\ncase $words[2] in\n%sesac\n",
		strings.Join(commandNames(), " "), cases.String())
}

func fishCompletion() string {
	var script strings.Builder
	quote := func(text string) string { return "'" + strings.ReplaceAll(text, "'", `\'`) + "'" }
	for _, c := range commands() {
		condition := "not __fish_seen_subcommand_from " + strings.Join(commandNames(), " ")
		if c.name != "" {
			fmt.Fprintf(&script, "complete -c fcos-prep -n __fish_use_subcommand -a %s -d %s\n",
				c.name, quote(c.summary))
			condition = "__fish_seen_subcommand_from " + c.name
		}
		for _, flag := range c.describeFlags() {
			fmt.Fprintf(&script, "complete -c fcos-prep -n %s -l %s -d %s",
				quote(condition), flag.name, quote(flag.usage))
			if flag.short != "" {
				script.WriteString(" -s " + flag.short)
			}
			if flag.placeholder != "" && !flag.valueIsOptional {
				script.WriteString(" -r")
			}
			if len(flag.choices) > 0 {
				script.WriteString(" -f -a " + quote(strings.Join(flag.choices, " ")))
			}
			script.WriteString("\n")
		}
	}
	return script.String()
}
