package programs

import (
	"path"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/fcos-prep/fcos-prep/internal/config/ignition"
	"github.com/fcos-prep/fcos-prep/internal/finding"
	"github.com/fcos-prep/fcos-prep/internal/finding/suggest"
	"github.com/fcos-prep/fcos-prep/internal/lint/check"
	"github.com/fcos-prep/fcos-prep/internal/lint/facts"
	"github.com/fcos-prep/fcos-prep/internal/lint/ini"
	"github.com/fcos-prep/fcos-prep/internal/model/distro"
	"github.com/fcos-prep/fcos-prep/internal/model/machine"
	"github.com/fcos-prep/fcos-prep/internal/syntax/paths"
	"github.com/fcos-prep/fcos-prep/internal/syntax/shell"
	"github.com/fcos-prep/fcos-prep/pkg/diag"
)

var (
	programMissing = finding.Code{
		Name: "program-missing", Severity: diag.Warning, Evidence: finding.Booted,
		Effect: "A unit runs a program that is not there: the config writes it elsewhere, or the system is " +
			"known to lack it. It is advice where another config or a package may bring it.",
		Fix: "Use the path in the hint, or run the program from a container.",
	}
	programNotExecutable = finding.Code{
		Name: "program-not-executable", Severity: diag.Error, Assumed: true, Evidence: finding.Booted,
		Effect: "A unit runs a file of the config that has no execute bit for its user. Ignition's default " +
			"mode is 0644. It is a warning where the command may not be reached.",
		Fix: "Set `mode: 0755`.",
	}
	programNoInterpreter = finding.Code{
		Name: "program-no-interpreter", Severity: diag.Error, Assumed: true, Evidence: finding.Booted,
		Effect: "The kernel cannot run the script: its first line is not `#!`, ends in a carriage return, or " +
			"names an interpreter that the system lacks.",
		Fix: "Start it with `#!/bin/bash`, and save it with Unix line ends.",
	}
	programInHome = finding.Code{
		Name: "program-in-home", Severity: diag.Warning, Evidence: finding.Upstream,
		Effect: "SELinux does not let the system's systemd run a file in a home directory, outside its `bin`.",
		Fix:    "Put it in `/usr/local/bin`.",
	}
	scriptSyntax = finding.Code{
		Name: "script-syntax", Severity: diag.Warning, Evidence: finding.Compared,
		Effect: "bash cannot parse the script, or the argument of `sh -c`, and stops there.",
		Fix:    "Correct the line named.",
	}
)

var programChecks = []check.Check{
	{
		Reports: []finding.Code{programMissing, programNotExecutable, programNoInterpreter, programInHome},
		Requires: []check.Requirement{
			facts.Boot, facts.ChmodTargets, facts.ChownTargets, facts.CommandsByProgram, facts.CreatedPaths,
			installedNames, unitsWithOwnPaths, unnamedPlaces, unusedFiles,
		},
		OnNode: checkPrograms,
	},
	{
		Reports: []finding.Code{scriptSyntax},
		OnNode: func(p *check.Pass) {
			for _, script := range p.Scripts() {
				if fault := script.Fault; fault != nil {
					text := ""
					if script.Entry != nil {
						text = script.Entry.Contents.Data
					}
					// Carriage returns have a finding of their own.
					if !strings.Contains(text, "\r\n") {
						p.Report(scriptSyntax, script.LinePos(fault.Line), "bash stops at a syntax error: %s",
							fault.Text).
							Hint("bash -n shows it too").AdviceIf(ini.IsTemplate(text))
					}
				}
			}
		},
	},
}

func checkPrograms(p *check.Pass) {
	judged := map[*ignition.Entry]bool{}
	for _, command := range p.Commands() {
		words := command.Unwrapped()
		if len(words) == 0 || !machine.IsLiteral(words[0]) || hasOwnPaths(p, command.Unit) ||
			facts.IsPlaceholder(words[0]) ||
			(command.Direct != nil && (strings.Contains(command.Direct.Prefix, "|") || facts.IsShellWord(words[0]))) {
			continue
		}
		if name, byShell := command.ScriptFile(); byShell && p.FileAt(name) != nil {
			checkLineEnds(p, p.FileAt(name), command)
		} else if byShell && path.IsAbs(name) && machine.IsLiteral(name) {
			checkProgramExists(p, name, command)
		}
		switch file := p.Program(words[0]); {
		case file == nil:
			checkProgramExists(p, words[0], command)
		case !judged[file] && !file.Generated:
			judged[file] = checkRunnable(p, file, command)
		}
	}
}

// failureIsCertain reports whether the boot will reach the command, and suffer from its failure.
func failureIsCertain(p *check.Pass, command machine.Command) bool {
	return command.Direct != nil && !command.Guarded && strings.HasPrefix(command.Setting.Key, "ExecStart") &&
		facts.IsMeantToRun(p, command.Unit)
}

// checkRunnable reports whether it found a fault.
func checkRunnable(p *check.Pass, file *ignition.Entry, command machine.Command) bool {
	place := p.Resolve(file.Path)
	user := command.Unit.Last("Service", "User").Value
	if command.Direct != nil && strings.ContainsAny(command.Direct.Prefix, "+!") {
		user = ""
	}
	closedToUser := facts.ModeOf(file)&0o001 == 0 && machine.IsRootsOwn(file.User) && machine.IsRootsOwn(file.Group) &&
		!machine.IsRoot(user)
	home := p.HomeHolding(place)
	inHome := (home != nil && paths.Below(home.Place, p.Resolve("/home"))) || paths.Below(place, p.Resolve("/root"))
	runBySystemd := command.Direct != nil && len(command.Unwrapped()) == len(command.Words)
	var draft *finding.Draft
	switch {
	case (facts.ModeOf(file)&0o111 == 0 || (closedToUser && !facts.MayChangeOwner(p, place))) &&
		!facts.MayChangeMode(p, place):
		hint := "set mode: 0755"
		if file.At.Get("local") != nil {
			hint = "make the local file executable, or list the path under storage.files with mode: 0755"
		}
		draft = p.Report(programNotExecutable, check.ModePos(file), "%s cannot run %s, which has mode %04o",
			check.FileName(command.Unit), file.Path, facts.ModeOf(file)).Hint("%s", hint).
			WarningIf(!failureIsCertain(p, command))
	case runBySystemd && inHome && !command.Unit.Manager.IsUsers && !strings.Contains(place, "/bin/") &&
		facts.EnforcesSELinux(p) &&
		!facts.RunsAny(p, "chcon", "semanage", "semodule"):
		draft = p.Report(programInHome, check.PathPos(file),
			"SELinux does not let systemd run %s, as it lies in a home", file.Path).
			Hint("use /usr/local/bin/%s", path.Base(place))
	case file.Contents != nil && file.Contents.URL == "":
		draft = checkInterpreter(p, file, command, runBySystemd)
	}
	if draft != nil {
		draft.Also(command.At, "it is run here")
	}
	return draft != nil
}

func checkInterpreter(p *check.Pass, file *ignition.Entry, command machine.Command, runBySystemd bool) *finding.Draft {
	text := file.Contents.Data
	refuse := func(cause, hint string) *finding.Draft {
		return p.Report(programNoInterpreter, file.Contents.At.LinePos(1), "%s cannot be run: %s", file.Path, cause).
			Hint("%s", hint).WarningIf(!failureIsCertain(p, command))
	}
	program, throughEnv := shell.Interpreter(text)
	name := path.Base(program)
	if throughEnv != "" {
		name = throughEnv
	}
	switch {
	case program == "" && (!runBySystemd || !utf8.ValidString(text) || strings.Contains(text, "\x00")):
		// A shell runs such a file itself, and a binary needs no interpreter.
	case program == "" && strings.HasPrefix(text, "\ufeff"):
		return refuse("a byte order mark stands before its #!", "save it as UTF-8 without one")
	case program == "":
		return refuse("its first line does not start with #!", "make #!/bin/bash its very first line").
			AdviceIf(facts.IsPlaceholder(strings.TrimSpace(text)[:min(len(strings.TrimSpace(text)), 3)]))
	case strings.HasSuffix(name, "\r"):
		return refuse("its lines end in a carriage return", "save it with Unix line ends (LF)")
	case p.Program(name) != nil || p.FileAt(program) != nil || !p.System.HasFacts:
	case !path.IsAbs(program) && command.Unit.Last("Service", "WorkingDirectory").Value == "" &&
		!strings.Contains(program, "bin/"),
		shell.IsShell(program) && path.IsAbs(program) && !facts.IsBinDirectory(path.Dir(program)):
		return refuse("there is no "+check.Quoted(program), "write #!/bin/bash").WarningIf(true)
	case facts.LacksProgram(p, program), throughEnv != "" && p.System.Software.Lacks.Has(name) &&
		facts.IsBinDirectory(path.Dir(program)):
		return refuse(p.System.Name+" has no "+name, "run it in a container, or write it for bash").WarningIf(true).
			AdviceIf(p.MayGainSoftware() || mayInstall(p, name))
	}
	return nil
}

func checkLineEnds(p *check.Pass, script *ignition.Entry, command machine.Command) {
	if script.Contents != nil && strings.Contains(script.Contents.Data, "\r\n") {
		p.Report(programNoInterpreter, script.Contents.At.LinePos(1),
			"bash takes the carriage returns in %s for part of its commands", script.Path).
			Also(command.At, "it is run here").Hint("save it with Unix line ends (LF)").WarningIf(true)
	}
}

func checkProgramExists(p *check.Pass, word string, command machine.Command) {
	name := path.Base(word)
	isBare := !strings.Contains(word, "/")
	if !p.System.HasFacts || (!isBare && !path.IsAbs(word)) || (command.Direct == nil && command.Guarded) {
		return
	}
	ofSystem := isBare || facts.IsBinDirectory(path.Dir(word))
	software := p.System.Software
	lacks := facts.LacksProgram(p, word)
	if (ofSystem && software.Programs.Has(name) && !lacks) || (command.Script != nil &&
		slices.Contains(command.Script.Functions, name)) {
		return
	}
	report := func(format string, args ...any) *finding.Draft {
		return p.Report(programMissing, command.At, format, args...)
	}
	place := p.Resolve(path.Clean(word))
	if isBare {
		place = "/usr/bin/" + name
	}
	// A script may set its own PATH, and Flatcar's has /opt/bin.
	if (command.Direct == nil && isBare && !software.Lacks.Has(name)) || (!isBare && mayAppear(p, place)) {
		return
	}
	unsure := command.Guarded || ((ofSystem || lacks) && p.MayGainSoftware()) || p.Config.Partial || mayInstall(p, name)
	switch elsewhere := writtenElsewhere(p, place, ""); {
	case elsewhere != nil && command.Direct == nil && isBare:
	case elsewhere != nil:
		report("%s runs %s, but the config writes %s", check.FileName(command.Unit), word, elsewhere.Path).
			Also(check.PathPos(elsewhere), "it is written here").Hint("use one path in both places").AdviceIf(unsure)
	case lacks && software.Programs.Has(name):
		report("%s has no %s", p.System.Name, word).Hint("it has %s elsewhere: give only that name", name).
			AdviceIf(unsure)
	case lacks:
		hint := substituteFor(name)
		if meant, isSlip := suggest.Slip(name, software.Programs.All()); isSlip && !software.Lacks.Has(name) {
			hint = "did you mean " + meant + "? If not, " + hint
		}
		report("%s has no %s", p.System.Name, name).Hint("%s", hint).AdviceIf(unsure)
	case command.Direct == nil:
	case ofSystem:
		if meant, isSlip := suggest.Slip(name, software.Programs.All()); isSlip {
			report("%s is not known to have %s", p.System.Name, word).Hint("did you mean %s?", meant).AdviceIf(true)
		}
	case software.Programs.Has(name) && paths.Within(word, "/usr/local"):
		report("nothing in this config writes %s", word).Hint("the system's own is /usr/bin/%s", name).AdviceIf(true)
	case p.System.Access(place) == distro.Writable && !p.Config.Partial && !command.Guarded && !mayInstall(p, name):
		report("nothing in this config writes %s", word).Hint("add it, unless another config or a download brings it").
			AdviceIf(true)
	}
}

func substituteFor(program string) string {
	switch program {
	case "wget":
		return "use curl"
	case "apt", "apt-get", "dnf", "yum", "apk":
		return "run the software in a container, or put it into the image"
	case "crontab", "crond":
		return "use a timer unit"
	}
	return "run it in a container, or put it into the image"
}
