package machine

import (
	"path"
	"slices"
	"strings"

	"github.com/fcos-prep/fcos-prep/internal/syntax/paths"
	"github.com/fcos-prep/fcos-prep/internal/syntax/systemd"
)

// accountMakers is what the config does to create accounts on the running node.
type accountMakers struct {
	// text is all that may create one, by any means.
	text string
	// commands are those of units that run useradd or groupadd, by each word in them.
	commands map[string][]Maker
}

// Maker is a command that creates an account during the boot.
type Maker struct {
	Unit    *Unit
	Setting Setting
	// line is the command itself, which may be in a script that Setting runs.
	line string
}

// EndsFirst reports whether the command has ended by the time that its unit counts as started.
func (k Maker) EndsFirst() bool {
	startsInFull := slices.Contains([]string{"oneshot", "forking", "notify"}, k.Unit.Last("Service", "Type").Value)
	return k.Setting.Key == "ExecStartPre" || k.Setting.Key == "ExecStartPost" || startsInFull
}

// Maker returns the command that creates an account which nothing else provides, if there is one.
func (a *Accounts) Maker(name string) (Maker, bool) {
	makers := a.machine.accountMakers().commands[name]
	if len(makers) == 0 || a.Find(name) != nil || a.IsPackaged(name) {
		return Maker{}, false
	}
	return makers[0], true
}

func createsAccounts(text string) bool {
	return strings.Contains(text, "useradd") || strings.Contains(text, "groupadd")
}

func (m *Machine) accountMakers() *accountMakers {
	if m.makers != nil {
		return m.makers
	}
	var all strings.Builder
	add := func(text string) {
		if createsAccounts(text) || strings.Contains(text, "sysusers") {
			all.WriteString(text + "\n")
		}
	}
	m.makers = &accountMakers{commands: map[string][]Maker{}}
	for _, entry := range m.Entries {
		for _, text := range entry.Texts() {
			if add(entry.Place + text.Data); paths.Within(entry.Place, "/etc/userdb") {
				all.WriteString(entry.Place + text.Data + "\n")
			}
		}
	}
	for _, unit := range m.Units {
		for _, setting := range unit.Settings {
			if add(setting.Value); strings.HasPrefix(setting.Key, "ExecStart") {
				m.addCommand(Maker{Unit: unit, Setting: setting})
			}
		}
	}
	m.makers.text = all.String()
	return m.makers
}

// addCommand looks at a command line, and at the scripts of the config that it names.
func (m *Machine) addCommand(maker Maker) {
	lines := []string{maker.Setting.Value}
	for _, word := range systemd.Words(maker.Setting.Value) {
		if word = strings.TrimLeft(word, "-+!@:"); path.IsAbs(word) {
			if script := m.EntryAt(m.Resolve(path.Clean(word))); script != nil && script.Contents != nil {
				lines = append(lines, strings.Split(strings.ReplaceAll(script.Contents.Data, "\\\n", " "), "\n")...)
			}
		}
	}
	for _, line := range lines {
		if createsAccounts(line) && !strings.HasPrefix(strings.TrimSpace(line), "#") {
			maker.line = line
			for word := range strings.FieldsFuncSeq(line, separatesWords) {
				m.makers.commands[word] = append(m.makers.commands[word], maker)
			}
		}
	}
}
