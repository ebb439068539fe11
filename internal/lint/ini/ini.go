// Package ini finds the faults of a file in the syntax of systemd's units: unknown sections and keys, values that
// cannot be read, and lines that are no setting.
package ini

import (
	"fmt"
	"slices"
	"strings"

	"github.com/fcos-prep/fcos-prep/internal/finding/suggest"
	"github.com/fcos-prep/fcos-prep/internal/lint/check"
	"github.com/fcos-prep/fcos-prep/internal/lint/facts"
	"github.com/fcos-prep/fcos-prep/internal/syntax/keys"
	"github.com/fcos-prep/fcos-prep/internal/syntax/systemd"
	"github.com/fcos-prep/fcos-prep/internal/syntax/yamldoc"
)

// Format is a kind of file in the syntax of units: a unit, a Quadlet, or the settings of one of systemd's daemons.
type Format struct {
	Dialect systemd.Dialect
	// Sections are those that such a file may have, the main one first, and tables say what may be in them.
	Sections []string
	Tables   []keys.Table
}

type FaultKind uint8

const (
	BadLine FaultKind = iota
	BadKey
	BadValue
)

// Fault is what a program will not take from a line.
type Fault struct {
	Kind          FaultKind
	Line          int
	Message, Hint string
	// Setting is empty for a line that is none.
	Setting systemd.Setting
	// Fatal faults cost the whole file. Unsure ones may do no harm: a later step or release may make sense of them.
	Fatal, Unsure bool
}

func (f Format) lookup(section, key string) (keys.Type, bool) {
	for _, table := range f.Tables {
		if valueType, known := table.Lookup(section, key); known {
			return valueType, true
		}
	}
	return "", false
}

func (f Format) keysOf(section string) (names []string) {
	for _, table := range f.Tables {
		names = append(names, table.Keys(section)...)
	}
	return names
}

// Faults returns one for each cause: what only follows from a lost header or a broken line is left out.
func (f Format) Faults(text string) (faults []Fault) {
	settings, strays := f.Dialect.Parse(text)
	var last systemd.Setting
	inBrokenLine := false
	reportedSection := -1
	for len(settings)+len(strays) > 0 {
		if len(settings) == 0 || (len(strays) > 0 && strays[0].Line < settings[0].Line) {
			stray := strays[0]
			if strays = strays[1:]; stray.IsHeader() {
				return append(faults, headerFault(stray))
			}
			if !inBrokenLine && (last.Section == "" || slices.Contains(f.Sections, last.Section)) {
				faults = append(faults, f.strayFault(stray, last))
				inBrokenLine = true
			}
			continue
		}
		setting := settings[0]
		settings = settings[1:]
		valueType, known := f.lookup(setting.Section, setting.Key)
		switch {
		case strings.HasPrefix(setting.Section, "X-") || (strings.HasPrefix(setting.Key, "X-") &&
			f.Dialect == systemd.Native):
		case !slices.Contains(f.Sections, setting.Section):
			if reportedSection != setting.SectionLine {
				faults = append(faults, f.sectionFault(setting))
				reportedSection = setting.SectionLine
			}
		case known:
			inBrokenLine = setting.IsCutShort() && f.Dialect == systemd.Native
			if fault, found := valueFault(valueType, setting, inBrokenLine); found {
				faults = append(faults, fault)
			}
		case inBrokenLine:
		case strings.ContainsAny(setting.Key, " \t") || strings.HasPrefix(setting.Key, "-"):
			stray := systemd.Stray{Line: setting.Line, Text: setting.Key}
			faults = append(faults, f.strayFault(stray, last))
			inBrokenLine = true
		default:
			faults = append(faults, f.keyFault(setting))
		}
		last = setting
	}
	return faults
}

func headerFault(stray systemd.Stray) Fault {
	return Fault{
		Line: stray.Line, Message: "this is not a whole section header", Fatal: true,
		Unsure: facts.IsPlaceholder(stray.Text),
		Hint:   "write [Name] alone on its line, with no comment after it",
	}
}

func (f Format) strayFault(stray systemd.Stray, before systemd.Setting) Fault {
	fault := Fault{
		Line: stray.Line, Message: "this line is no setting", Hint: "write Key=value, or start a comment with #",
		Fatal: f.Dialect != systemd.Native,
		// A template's own lines end in no backslash.
		Unsure: facts.StartsWithPlaceholder(stray.Text) ||
			(strings.HasSuffix(before.Value, "}") && facts.IsTemplate(before.Value)),
	}
	if strings.HasPrefix(before.Key, "Exec") || strings.HasPrefix(stray.Text, "-") {
		fault.Hint = "if it continues the line above, end that one in a backslash, with no empty line between"
	}
	return fault
}

func (f Format) sectionFault(setting systemd.Setting) Fault {
	if setting.Section != "" {
		return Fault{
			Kind: BadKey, Line: setting.SectionLine, Message: fmt.Sprintf("it has no section [%s]", setting.Section),
			Hint: suggest.OneOf(setting.Section, f.Sections), Setting: setting,
			Unsure: isCosmetic(setting.Key) && setting.Section == "Unit",
		}
	}
	section := f.Sections[0]
	if home := f.homeOf(setting.Key); home != "" {
		section = home
	}
	return Fault{
		Kind: BadKey, Line: setting.Line, Message: fmt.Sprintf("%s= stands before any section", setting.Key),
		Hint: fmt.Sprintf("put the line [%s] above it", section), Fatal: f.Dialect != systemd.Native,
		Unsure: isCosmetic(setting.Key) && f.Dialect == systemd.Native,
	}
}

func (f Format) homeOf(key string) string {
	for _, section := range f.Sections {
		if _, known := f.lookup(section, key); known {
			return section
		}
	}
	return ""
}

// isCosmetic reports whether a unit works the same without the key.
func isCosmetic(key string) bool { return key == "Description" || key == "Documentation" }

// borrowedKeys are words of other tools, with the key that does their job.
var borrowedKeys = map[string]string{
	"Command": "Exec ExecStart", "Cmd": "Exec ExecStart", "Exec": "ExecStart", "Name": "ContainerName",
	"Port": "PublishPort", "Ports": "PublishPort", "Publish": "PublishPort", "CapAdd": "AddCapability",
	"CapDrop": "DropCapability", "Devices": "AddDevice", "Privileged": "PodmanArgs", "Args": "Exec",
	"DependsOn": "Requires", "Init": "RunInit", "Nameserver": "DNS", "Nameservers": "DNS",
}

func (f Format) keyFault(setting systemd.Setting) Fault {
	key := setting.Key
	known := f.keysOf(setting.Section)
	fault := Fault{
		Kind: BadKey, Line: setting.Line, Setting: setting,
		Message: fmt.Sprintf("[%s] has no key %s=", setting.Section, yamldoc.Abbreviate(key)),
	}
	meant, isNear := suggest.Key(key, known)
	for word := range strings.FieldsSeq(borrowedKeys[key]) {
		if slices.Contains(known, word) {
			meant = word
			isNear = true
		}
	}
	switch home := f.homeOf(key); {
	case home != "" && (!isNear || !strings.EqualFold(meant, key)):
		fault.Hint = fmt.Sprintf("move it to [%s]", home)
		fault.Unsure = isCosmetic(key)
	case isNear:
		fault.Hint = fmt.Sprintf("did you mean %s=?", meant)
		fault.Unsure = isCosmetic(meant)
	default:
		fault.Hint = "remove it, unless the system is newer than fcos-prep and has it"
		// No release will have a key that does not look like one.
		fault.Unsure = ('A' <= key[0] && key[0] <= 'Z' && !strings.ContainsAny(key, "_-.:")) || facts.IsPlaceholder(key)
		for _, section := range f.Sections {
			if meant, isSlip := suggest.Slip(key, f.keysOf(section)); isSlip {
				fault.Hint = fmt.Sprintf("did you mean %s=, in [%s]?", meant, section)
				fault.Unsure = false
			}
		}
	}
	return fault
}

func valueFault(valueType keys.Type, setting systemd.Setting, cutShort bool) (Fault, bool) {
	fault := Fault{Kind: BadValue, Line: setting.Line, Setting: setting}
	if cutShort {
		fault.Kind = BadLine
		fault.Message = "a space follows a backslash in " + setting.Key + "=, so the line does not go on"
		fault.Hint = "remove the spaces at the end of the line"
		return fault, true
	}
	problem := systemd.CheckValue(valueType, setting)
	if problem == nil {
		return fault, false
	}
	fault.Message = "it cannot read " + setting.Key + "="
	fault.Hint = problem.Hint
	fault.Fatal = problem.Fatal
	// The value of a variable may be a secret.
	if problem.Word != "" && valueType != "environ" {
		fault.Message = fmt.Sprintf("%s= cannot be %s", setting.Key, check.Quoted(problem.Word))
	}
	before, _, commented := strings.Cut(strings.ReplaceAll(setting.Value, "\t", " "), " #")
	commented = commented && valueType != "exec"
	if commented {
		fault.Hint = "a comment has to stand on a line of its own"
	}
	// A list keeps its other words, and the default of Restart= is what its wrong words mean.
	uncommented := setting
	uncommented.Value = strings.TrimSpace(before)
	isList := valueType == "unit_deps" || valueType == "environ" || setting.Section == "Install"
	harmless := (commented && isList && systemd.CheckValue(valueType, uncommented) == nil) || isCosmetic(setting.Key) ||
		(setting.Key == "Restart" && slices.Contains([]string{"never", "none", "false", "off"}, setting.Value))
	unreadable := setting.Value
	if valueType == "exec" {
		unreadable, _, _ = strings.Cut(unreadable, " ")
	}
	fault.Unsure = harmless ||
		(facts.IsPlaceholder(unreadable) && (valueType != "environ" || facts.IsPlaceholder(problem.Word))) ||
		(valueType == "exec" && strings.Contains(setting.Value, "{{ "))
	return fault, true
}
