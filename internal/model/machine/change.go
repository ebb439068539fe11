package machine

import (
	"path"
	"slices"
	"strings"

	"github.com/fcos-prep/fcos-prep/internal/syntax/paths"
	"github.com/fcos-prep/fcos-prep/internal/syntax/systemd"
	"github.com/fcos-prep/fcos-prep/internal/syntax/tmpfiles"
)

// Change is what the node may do to a path after Ignition, because its config says so.
type Change uint8

// The changes. Each takes in those before it.
const (
	Kept Change = iota
	OwnerChanged
	Rewritten
)

// pathChange is a change to what an operand of a command names.
type pathChange struct {
	operand string
	Change
}

// ChangeTo returns what the config's own commands and settings may do to a resolved path.
func (m *Machine) ChangeTo(place string) Change {
	if m.changes == nil {
		m.changes = m.findChanges()
	}
	most := Kept
	if len(m.TmpfilesAt(place)) > 0 {
		most = OwnerChanged
	}
	for _, change := range m.changes {
		if change.Change > most && m.mayName(change.operand, place) {
			most = change.Change
		}
	}
	return most
}

// mayName reports whether an operand may be a path, or a directory above it that is not the system's.
func (m *Machine) mayName(operand, place string) bool {
	known, _, varies := strings.Cut(operand, "$")
	switch {
	case varies && !path.IsAbs(known):
		return path.Base(operand) == path.Base(place) || m.namedInScripts(place)
	case !path.IsAbs(known):
		return path.Base(operand) == path.Base(place)
	case varies:
		operand = known + "*"
	}
	operand = m.resolveParent(path.Clean(operand))
	for ancestor := range paths.Upward(place) {
		matches, _ := path.Match(operand, ancestor)
		if (matches || operand == ancestor) && (ancestor == place || !slices.Contains(m.System.Directories, ancestor)) {
			return true
		}
	}
	return false
}

// namedInScripts reports whether a variable may hold the path or its directory.
func (m *Machine) namedInScripts(place string) bool {
	names := []string{place}
	if entry := m.EntryAt(place); entry != nil {
		names = append(names, entry.Path)
	}
	return slices.ContainsFunc(names, func(name string) bool {
		return m.Mentions(name) || m.Mentions(paths.Parent(name)) && strings.Count(name, "/") > 2 &&
			!slices.Contains(m.System.Directories, m.Resolve(paths.Parent(name))) && !paths.Below(name, "/etc/systemd")
	})
}

func (m *Machine) findChanges() []pathChange {
	changes := []pathChange{}
	add := func(change Change, operands ...string) {
		for _, operand := range operands {
			if _, value, isOption := strings.Cut(operand, "="); isOption {
				operand = value
			}
			changes = append(changes, pathChange{operand, change})
		}
	}
	for _, command := range m.usersCommands() {
		add(Rewritten, command.Outputs...)
		change, operands := changedBy(command)
		add(change, operands...)
	}
	for _, unit := range m.Written() {
		add(OwnerChanged, unit.Directories()...)
	}
	for _, entry := range m.Entries {
		for _, text := range entry.Texts() {
			add(Rewritten, rewrittenByTmpfiles(entry.Place, text.Data)...)
		}
	}
	add(OwnerChanged, m.volumesThatPodmanChowns()...)
	return changes
}

func changedBy(command Command) (Change, []string) {
	program, arguments := command.Name()
	operands := slices.DeleteFunc(slices.Clone(arguments), func(word string) bool {
		return strings.HasPrefix(word, "-") && !strings.Contains(word, "=")
	})
	hasOption := func(prefixes ...string) bool {
		return slices.ContainsFunc(arguments, func(word string) bool {
			return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(word, prefix) })
		})
	}
	switch program {
	case "chmod", "chown", "chgrp", "setfacl":
		return OwnerChanged, operands
	case "rm", "rmdir", "unlink", "shred", "mv", "tee", "truncate", "dd", "patch", "tar", "unzip", "gunzip", "git":
		return Rewritten, operands
	case "cp", "install", "ln", "rsync":
		if last := len(operands) - 1; last > 0 {
			return Rewritten, []string{operands[last], operands[last] + "/" + path.Base(operands[0])}
		}
	case "sed", "yq", "find", "curl", "wget":
		if hasOption("-i", "--in-place", "-Ei", "-ri", "-delete", "-exec") || program == "curl" || program == "wget" {
			return Rewritten, operands
		}
	}
	return Kept, nil
}

// rewrittenByTmpfiles returns the paths that a file of tmpfiles.d removes, replaces or writes to.
func rewrittenByTmpfiles(file, text string) (places []string) {
	if paths.Parent(file) != "/etc/tmpfiles.d" {
		return nil
	}
	for _, entry := range tmpfiles.Parse(text) {
		if strings.ContainsAny(entry.Type, "rRDFw+") {
			places = append(places, entry.Path)
		}
	}
	return places
}

func (m *Machine) volumesThatPodmanChowns() (sources []string) {
	for _, unit := range m.Written() {
		for _, setting := range unit.Settings {
			for _, word := range systemd.Words(setting.Value) {
				parts := strings.Split(word[strings.Index(word, "=")+1:], ":")
				if len(parts) == 3 && slices.Contains(strings.Split(parts[2], ","), "U") {
					sources = append(sources, parts[0])
				}
			}
		}
	}
	return sources
}

// usersCommands leaves out those of the generated units, which in a finished config pass for hand-written.
func (m *Machine) usersCommands() []Command {
	return slices.DeleteFunc(slices.Clone(m.Commands()), func(command Command) bool {
		return strings.HasPrefix(string(command.Unit.Name), "fcos-prep-")
	})
}

// RunsOn reports whether the config runs one of the programs on one of the words, if any are given.
func (m *Machine) RunsOn(programs []string, words ...string) bool {
	return slices.ContainsFunc(m.usersCommands(), func(command Command) bool {
		program, arguments := command.Name()
		return slices.Contains(programs, program) && (len(words) == 0 || m.mayPass(arguments, words...))
	})
}

// mayPass reports whether one of the words is an argument, or is written somewhere and may be in one's variable.
func (m *Machine) mayPass(arguments []string, words ...string) bool {
	return slices.ContainsFunc(arguments, func(argument string) bool {
		return slices.Contains(words, argument) || !IsLiteral(argument) && slices.ContainsFunc(words, m.Mentions)
	})
}

// MayChangeEnabling reports whether a command of the config enables, disables or masks a unit.
func (m *Machine) MayChangeEnabling(name systemd.UnitName) bool {
	isVerb := func(word string) bool {
		return slices.Contains([]string{"enable", "disable", "mask", "unmask", "preset"}, word)
	}
	return slices.ContainsFunc(m.usersCommands(), func(command Command) bool {
		program, arguments := command.Name()
		// A unit names itself by a specifier.
		return program == "systemctl" && slices.ContainsFunc(arguments, isVerb) &&
			(command.Unit.Name == name || m.mayPass(arguments, string(name), name.Stem()))
	})
}
