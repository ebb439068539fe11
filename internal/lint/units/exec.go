package units

import (
	"path"
	"slices"
	"strings"

	"github.com/fcos-prep/fcos-prep/internal/finding"
	"github.com/fcos-prep/fcos-prep/internal/lint/check"
	"github.com/fcos-prep/fcos-prep/internal/lint/facts"
	"github.com/fcos-prep/fcos-prep/internal/model/machine"
	"github.com/fcos-prep/fcos-prep/internal/syntax/lazyregexp"
	"github.com/fcos-prep/fcos-prep/internal/syntax/shell"
	"github.com/fcos-prep/fcos-prep/internal/syntax/systemd"
	"github.com/fcos-prep/fcos-prep/pkg/diag"
)

var (
	execNeedsShell = finding.Code{
		Name: "exec-needs-shell", Severity: diag.Warning, Evidence: finding.Booted,
		Effect: "systemd runs `ExecStart=` and similar lines without a shell. The program gets `>`, `|`, `&&`, " +
			"`$(...)` or `*` as a plain argument. Shell builtins such as `cd` and `export` do not exist.",
		Fix:     "Run the line through a shell: `ExecStart=/bin/sh -c '...'`.",
		Example: execNeedsShellExample,
	}
	execExpansion = finding.Code{
		Name: "exec-expansion", Severity: diag.Warning, Evidence: finding.Booted,
		Effect: "systemd replaces `%x` and `${name}` before it starts the command, which breaks `date` formats and " +
			"shell variables. It does not replace `$NAME` inside a longer word. In a system service, `%h` is " +
			"`/root` even with `User=`.",
		Fix: "Write `%%` and `$${name}` to pass `%` and `${name}` to the program. Write `${NAME}` for a variable " +
			"from `Environment=`.",
		Example: execExpansionExample,
	}
	execWaitsForItself = finding.Code{
		Name: "exec-waits-for-itself", Severity: diag.Warning, Evidence: finding.Booted,
		Effect: "While the service is starting, it uses `systemctl` to restart itself, or to start a unit that is " +
			"ordered after it. The service then loops, or waits forever.",
		Fix:     "Add `--no-block` to `systemctl`. If the service restarts itself by mistake, correct the unit's name.",
		Example: execWaitsForItselfExample,
	}
)

var execChecks = []check.Check{
	{
		Reports:  []finding.Code{execNeedsShell},
		Requires: []check.Requirement{namedDirectories},
		OnNode:   commandsThatNeedAShell,
	},
	{
		Reports:  []finding.Code{execExpansion},
		Requires: []check.Requirement{environments},
		OnNode: func(p *check.Pass) {
			for _, command := range directCommands(p) {
				checkExpansion(p, command)
			}
			checkHomeSpecifiers(p)
		},
	},
	{
		Reports: []finding.Code{execWaitsForItself},
		OnNode:  selfWaits,
	},
}

// directCommands returns the commands that systemd itself runs. With the prefix |, it runs a shell for them.
func directCommands(p *check.Pass) []machine.Command {
	return slices.DeleteFunc(slices.Clone(p.Commands()), func(command machine.Command) bool {
		return command.Direct == nil || strings.Contains(command.Direct.Prefix, "|")
	})
}

func commandsThatNeedAShell(p *check.Pass) {
	for _, command := range directCommands(p) {
		word := shellSyntaxIn(command)
		if word == "" || isLiteralDirectory(p, word, command.Unit) {
			continue
		}
		// "|| true" and "2>/dev/null" only hide a failure, which the prefix - ignores anyway.
		onlyHidesFailure := word == "||" || word[0] == '2'
		p.Report(execNeedsShell, command.At, "systemd runs no shell, so %s has no special meaning here",
			check.Quoted(word)).
			Hint("%s", shellHint(command)).AdviceIf(command.Guarded && onlyHidesFailure)
	}
}

// shellHint says what to write for a line that needs a shell. A line that only prepares for later lines gains nothing
// from one, as each line would get a shell of its own.
func shellHint(command machine.Command) string {
	if isAlone := !strings.ContainsAny(command.Setting.Value, "&|;"); isAlone {
		switch command.Words[0] {
		case "cd":
			return "set WorkingDirectory= instead"
		case "export":
			return "set Environment= instead"
		case "source", ".":
			return "set EnvironmentFile= instead, or source the file in the same /bin/sh -c '...' as the command"
		}
	}
	return "write " + command.Setting.Key + "=/bin/sh -c '...'"
}

// shellOperator matches a word that is a pipe, a redirection, & or &&, or that has a command substitution.
var shellOperator = lazyregexp.New("^(&&|\\|\\|?|&|<<?<?|[12&]?>>?(&[12]|/.*)?|</.*)$|\\$\\(|^`|=`")

var (
	// programsWithOwnSyntax hand their arguments to a shell, or have operators like a shell's in their own language.
	programsWithOwnSyntax = []string{"ssh", "watch", "nft", "tcpdump", "expr", "test", "[", "sg", "tmux", "eval"}
	// programsTakingFiles do not expand * or ~ themselves.
	programsTakingFiles = []string{"rm", "cp", "mv", "chmod", "chown", "chgrp", "chcon", "cat", "ln"}
	// separatorOptions take a character that splits fields, as in "cut -d |".
	separatorOptions = []string{"-d", "-F", "-t", "-s"}
)

// shellSyntaxIn returns the first word of a command that only a shell would understand, or "". That is a builtin
// or an assignment in place of the program, an operator without quotes, or a pattern where a file is expected.
func shellSyntaxIn(command machine.Command) string {
	program := command.Words[0]
	isAssignment := strings.Contains(program, "=") && !strings.Contains(program, "/")
	if facts.IsShellWord(program) || isAssignment {
		return program
	}
	name := path.Base(program)
	hasOwnSyntax := func(word string) bool { return slices.Contains(programsWithOwnSyntax, path.Base(word)) }
	runsNoOther := name == "echo" || name == "mkdir"
	if !runsNoOther && slices.ContainsFunc(command.Words, hasOwnSyntax) {
		return ""
	}
	words := command.Direct.Words
	for i, word := range words[1:] {
		isSeparator := word.Text == "|" && slices.Contains(separatorOptions, words[i].Text)
		if word.Quoted || isSeparator {
			continue
		}
		isOperator := strings.ContainsAny(word.Text, "&|<>(`") && shellOperator.MatchString(word.Text)
		isPattern := strings.Contains(word.Text, "*") || strings.HasPrefix(word.Text, "~/")
		if isOperator || (isPattern && slices.Contains(programsTakingFiles, name)) {
			return word.Text
		}
	}
	return ""
}

// isLiteralDirectory reports whether a word with a star is no pattern, but the name of a directory that the unit
// makes or that the config mounts.
func isLiteralDirectory(p *check.Pass, word string, unit *machine.Unit) bool {
	if !strings.Contains(word, "*") {
		return false
	}
	directories := namedDirectories.Of(p)
	return directories[unitWord{unit, word}] || directories[unitWord{nil, word}]
}

// unitWord is a word in the settings of a unit.
type unitWord struct {
	unit *machine.Unit
	word string
}

// namedDirectories holds the words of each line that runs mkdir, and, without a unit, the paths of each mount.
var namedDirectories = &check.Analysis[map[unitWord]bool]{
	Compute: func(p *check.Pass) map[unitWord]bool {
		named := map[unitWord]bool{}
		for _, command := range p.Commands() {
			if strings.Contains(command.Setting.Value, "mkdir") {
				for _, word := range command.Words {
					named[unitWord{command.Unit, word}] = true
				}
			}
		}
		for _, mount := range p.Mounts() {
			named[unitWord{nil, mount.Source}] = true
			named[unitWord{nil, mount.Where}] = true
		}
		return named
	},
}

var (
	bracedVariable = lazyregexp.New(`(^|[^$])\$\{(\w+)\}`)
	bareVariable   = lazyregexp.New(`[^$]\$([A-Za-z_]\w*)|^\$([A-Za-z_]\w*)\W`)
	dateFormat     = lazyregexp.New(`\bdate\b[^|;&]* \\?["']?\+\\?["']?%[A-Za-z]`)
)

// environments holds each variable that a unit sets with Environment=.
var environments = &check.Analysis[map[unitWord]bool]{
	Compute: func(p *check.Pass) map[unitWord]bool {
		set := map[unitWord]bool{}
		for _, unit := range p.Written() {
			for _, setting := range unit.List("Service", "Environment") {
				for _, word := range systemd.Words(setting.Value) {
					name, _, _ := strings.Cut(word, "=")
					set[unitWord{unit, name}] = true
				}
			}
		}
		return set
	},
}

// checkExpansion reports the first % or $ of a command that systemd treats otherwise than its author expects.
func checkExpansion(p *check.Pass, command machine.Command) {
	line := command.Setting.Value
	if strings.Contains(line, "date") && dateFormat.MatchString(line) {
		p.Report(execExpansion, command.At,
			"systemd replaces the %% signs in the format for date with values of its own").
			Hint("double each %%, as in +%%%%Y")
		return
	}
	// The prefix : turns the replacing of variables off (systemd.service(5)).
	if !strings.Contains(line, "$") || strings.Contains(command.Direct.Prefix, ":") {
		return
	}
	if script, isScript := command.InlineScript(); isScript {
		checkShellVariables(p, command, script)
	} else {
		checkVariablesInWords(p, command)
	}
}

// checkShellVariables reports a ${name} in the argument of sh -c, if the script sets the variable and the unit does
// not.
func checkShellVariables(p *check.Pass, command machine.Command, text string) {
	script, _ := shell.Parse(text)
	for _, match := range bracedVariable.FindAllStringSubmatch(command.Setting.Value, -1) {
		name := match[2]
		if !slices.Contains(script.Variables, name) || environments.Of(p)[unitWord{command.Unit, name}] {
			continue
		}
		mayComeFromFile := command.Unit.Last("Service", "EnvironmentFile").Value != "" && name == strings.ToUpper(name)
		p.Report(execExpansion, command.At, "systemd replaces ${%s} with an empty string before the shell runs", name).
			Hint("write $${%s}", name).AdviceIf(mayComeFromFile)
		return
	}
}

// checkVariablesInWords reports a $NAME that the unit sets, if it is only part of a word, as in --port=$PORT.
func checkVariablesInWords(p *check.Pass, command machine.Command) {
	for _, word := range command.Direct.Words[1:] {
		match := bareVariable.FindStringSubmatch(word.Text)
		if match == nil || word.Quoted {
			continue
		}
		if name := match[1] + match[2]; environments.Of(p)[unitWord{command.Unit, name}] {
			p.Report(execExpansion, command.At, "systemd does not expand $%s inside a longer word", name).
				Hint("write ${%s}", name)
			return
		}
	}
}

func checkHomeSpecifiers(p *check.Pass) {
	for _, unit := range p.Written() {
		user := unit.Last("Service", "User").Value
		if unit.Manager.IsUserManager || machine.IsRoot(user) {
			continue
		}
		for _, setting := range unit.Settings {
			if setting.Section == "Service" && strings.Contains(systemd.Specifiers(setting.Value), "h") &&
				strings.Contains(setting.Value, "%h/") {
				p.Report(execExpansion, setting.Pos(),
					"in a system service, %%h is /root, not the home of %s", user).
					Hint("replace %%h with the path of the home directory")
			}
		}
	}
}

// selfWaits reports a service that, before it has started, has systemctl restart it or start a unit ordered after it.
func selfWaits(p *check.Pass) {
	for _, command := range p.Commands() {
		verb, names := systemctlUnits(command)
		if verb == "enable" && slices.Contains(command.Words, "--now") {
			verb = "start"
		}
		unit := command.Unit
		startsUnits := verb == "start" || verb == "restart"
		if !startsUnits || !runsWhileStarting(command) || command.Guarded || unit.Manager.IsUserManager {
			continue
		}
		for _, name := range names {
			other := p.Unit(name)
			otherSaysAfter := other != nil && other.Defined && declaresOrder(other, "After", unit.Name)
			startsLater := otherSaysAfter || declaresOrder(unit, "Before", name)
			switch {
			case name == unit.Name && verb == "restart":
				p.Report(execWaitsForItself, command.At, "%s restarts itself, so it never finishes starting", name).
					Hint("give systemctl the name of the unit that you meant to restart")
			case startsLater && !slices.Contains(command.Words, "--no-block"):
				p.Report(execWaitsForItself, command.At, "systemctl waits for %s, which waits until %s has started",
					name, unit.Name).
					Hint("add --no-block")
			}
		}
	}
}

// runsWhileStarting reports whether a service counts as started only once the command has ended.
func runsWhileStarting(command machine.Command) bool {
	switch command.Setting.Key {
	case "ExecStartPre", "ExecStartPost":
		return true
	case "ExecStart":
		return facts.ServiceType(command.Unit) == "oneshot"
	}
	return false
}

// declaresOrder reports whether a unit's After= or Before=, as given by key, names another unit.
func declaresOrder(unit *machine.Unit, key string, other systemd.UnitName) bool {
	return slices.ContainsFunc(unit.List("Unit", key), func(s machine.Setting) bool {
		return slices.Contains(strings.Fields(s.Value), string(other))
	})
}
