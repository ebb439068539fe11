package machine

import (
	"path"
	"slices"
	"strings"

	"github.com/fcos-prep/fcos-prep/internal/config/ignition"
	"github.com/fcos-prep/fcos-prep/internal/syntax/paths"
	"github.com/fcos-prep/fcos-prep/internal/syntax/shell"
	"github.com/fcos-prep/fcos-prep/internal/syntax/systemd"
	"github.com/fcos-prep/fcos-prep/pkg/diag"
)

// Command is one that a hand-written unit runs on the node, itself or through a script.
type Command struct {
	shell.Call
	At diag.Position
	// Unit runs it, by way of Setting. Of several units that run one script, it is the first.
	Unit    *Unit
	Setting Setting
	// Direct is the command as systemd reads it, or nil for one of a script.
	Direct *systemd.Command
	// Script is the one that holds the command, or nil.
	Script *Script
}

// Script is a shell script: a file, or the argument of sh -c.
type Script struct {
	*shell.Script
	Fault *shell.SyntaxError
	// Entry is nil for an argument.
	Entry *ignition.Entry
	// LinePos returns where a line of it is.
	LinePos func(line int) diag.Position
}

type commands struct {
	all     []Command
	scripts []*Script
	byEntry map[*ignition.Entry]*Script
	// run holds the scripts whose commands are in all.
	run map[*Script]bool
}

// Commands returns those that the hand-written units run.
func (m *Machine) Commands() []Command { return m.findCommands().all }

// Scripts returns the hand-written shell scripts, whether or not a unit runs them.
func (m *Machine) Scripts() []*Script { return m.findCommands().scripts }

func (m *Machine) findCommands() *commands {
	if m.commands != nil {
		return m.commands
	}
	m.commands = &commands{byEntry: map[*ignition.Entry]*Script{}, run: map[*Script]bool{}}
	for _, entry := range m.Entries {
		if entry.Contents != nil && !entry.Generated {
			program, throughEnv := shell.Interpreter(entry.Contents.Data)
			isProfile := paths.Parent(entry.Place) == "/etc/profile.d" && path.Ext(entry.Place) == ".sh"
			if shell.IsShell(program) || shell.IsShell(throughEnv) || isProfile {
				m.scriptOf(entry.Entry)
			}
		}
	}
	for _, unit := range m.Written() {
		for _, setting := range unit.CommandSettings() {
			if lines, err := systemd.Commands(setting.Value); err == nil && !setting.IsCutShort() && !unit.Masked {
				for i := range lines {
					call := shell.Call{Words: expanded(lines[i]), Guarded: lines[i].MayFail()}
					m.addCall(Command{Call: call, At: setting.Pos(), Unit: unit, Setting: setting, Direct: &lines[i]})
				}
			}
		}
	}
	return m.commands
}

// CommandSettings returns the hand-written Exec settings that are in effect.
func (u *Unit) CommandSettings() (settings []Setting) {
	for _, setting := range u.Settings {
		switch {
		case setting.Section != u.Name.Type().Section() || !slices.Contains(commandKeys, setting.Key) ||
			setting.Text.Generated:
		case setting.Value == "":
			settings = slices.DeleteFunc(settings, func(earlier Setting) bool { return earlier.Key == setting.Key })
		default:
			settings = append(settings, setting)
		}
	}
	return settings
}

var commandKeys = []string{
	"ExecCondition", "ExecStartPre", "ExecStart", "ExecStartPost", "ExecReload", "ExecStop", "ExecStopPre",
	"ExecStopPost",
}

// expanded returns the words as the program gets them. What only the node knows becomes a variable.
func expanded(command systemd.Command) []string {
	words := command.Arguments()
	for i, word := range words {
		parts := strings.Split(word, "%%")
		for j := range parts {
			for _, letter := range systemd.Specifiers(parts[j]) {
				parts[j] = strings.Replace(parts[j], "%"+string(letter), shell.Unknown, 1)
			}
		}
		if words[i] = strings.Join(parts, "%"); !strings.Contains(command.Prefix, ":") {
			words[i] = strings.ReplaceAll(words[i], "$$", "$")
		}
	}
	return words
}

// IsLiteral reports whether a word of a command is known without running it.
func IsLiteral(word string) bool { return !strings.Contains(word, "$") }

// addCall adds a command, and those of the script that it runs.
func (m *Machine) addCall(command Command) {
	m.commands.all = append(m.commands.all, command)
	var script *Script
	if text, given := command.InlineScript(); given {
		script = &Script{LinePos: func(int) diag.Position { return command.At }}
		script.Script, script.Fault = shell.Parse(text)
		m.commands.scripts = append(m.commands.scripts, script)
	} else if name, byShell := command.ScriptFile(); byShell {
		script = m.scriptOf(m.FileAt(name))
	} else if words := command.Unwrapped(); len(words) > 0 {
		script = m.commands.byEntry[m.Program(words[0])]
	}
	if script == nil || m.commands.run[script] {
		return
	}
	m.commands.run[script] = true
	for _, call := range script.Calls {
		call.Guarded = call.Guarded || command.Guarded
		m.addCall(Command{Call: call, At: script.LinePos(call.Line), Unit: command.Unit, Setting: command.Setting,
			Script: script})
	}
}

func (m *Machine) scriptOf(entry *ignition.Entry) *Script {
	if entry == nil || entry.Generated || entry.Contents == nil || entry.Contents.URL != "" ||
		len(entry.Appends) > 0 {
		return nil
	}
	if m.commands.byEntry[entry] == nil {
		script := &Script{Entry: entry, LinePos: entry.Contents.At.LinePos}
		script.Script, script.Fault = shell.Parse(entry.Contents.Data)
		m.commands.byEntry[entry], m.commands.scripts = script, append(m.commands.scripts, script)
	}
	return m.commands.byEntry[entry]
}

// FileAt returns the config's file that a word of a command names, or nil.
func (m *Machine) FileAt(word string) *ignition.Entry {
	if !paths.IsPlausible(word) || !IsLiteral(word) {
		return nil
	}
	if entry := m.EntryAt(m.Resolve(path.Clean(word))); entry != nil && entry.Kind == paths.File {
		return entry
	}
	return nil
}

// Program returns the config's file that systemd runs for a path or a bare name, or nil.
func (m *Machine) Program(word string) *ignition.Entry {
	if strings.Contains(word, "/") {
		return m.FileAt(word)
	}
	if entry := m.FileAt("/usr/local/sbin/" + word); entry != nil {
		return entry
	}
	return m.FileAt("/usr/local/bin/" + word)
}

// Unwrapped returns the words without programs, such as sudo, that only run the rest of them.
func (c Command) Unwrapped() []string {
	words := c.Words
	for len(words) > 1 && slices.Contains([]string{"sudo", "env", "exec", "nohup", "time"}, path.Base(words[0])) &&
		!strings.HasPrefix(words[1], "-") {
		words = words[1:]
		for len(words) > 1 && strings.Contains(words[0], "=") {
			words = words[1:]
		}
	}
	return words
}

// Name returns that of the program, without its directory, and its arguments.
func (c Command) Name() (string, []string) {
	words := c.Unwrapped()
	if len(words) == 0 {
		return "", nil
	}
	return path.Base(words[0]), words[1:]
}

// shellOperand returns the first argument of a shell that is no option, and whether -c came before it.
func (c Command) shellOperand() (operand string, isText bool) {
	name, arguments := c.Name()
	for i := 0; shell.IsShell(name) && i < len(arguments); i++ {
		switch word := arguments[i]; {
		case strings.HasPrefix(word, "--"):
		case !strings.HasPrefix(word, "-"):
			return word, isText
		default:
			if isText = isText || strings.Contains(word, "c"); strings.HasSuffix(word, "o") {
				i++
			}
		}
	}
	return "", false
}

// InlineScript returns the argument of sh -c.
func (c Command) InlineScript() (string, bool) {
	text, isText := c.shellOperand()
	return text, isText
}

// ScriptFile returns the file that the command gives a shell to read.
func (c Command) ScriptFile() (string, bool) {
	if name, arguments := c.Name(); (name == "source" || name == ".") && len(arguments) > 0 {
		return arguments[0], true
	}
	file, isText := c.shellOperand()
	return file, file != "" && !isText
}

// MayGainSoftware reports whether the node may come to have programs and units that the stock system lacks.
func (m *Machine) MayGainSoftware() bool {
	return m.derived || m.Config.Partial || !m.System.HasFacts ||
		m.Config.Tree.Get("openshift", "extensions") != nil ||
		slices.ContainsFunc(m.Entries, func(entry Entry) bool {
			return paths.WithinAny(entry.Place, "/etc/extensions", "/var/lib/extensions",
				"/etc/flatcar/enabled-sysext.conf")
		}) ||
		slices.ContainsFunc([]string{"rpm-ostree", "bootc", "systemd-sysext"}, func(program string) bool {
			return m.Mentions(program) || m.Mentions("/usr/bin/"+program) || m.Mentions("/bin/"+program)
		})
}
