package lint

import (
	"fmt"
	"slices"
	"strings"

	"github.com/fcos-prep/fcos-prep/internal/finding/suggest"
	"github.com/fcos-prep/fcos-prep/internal/syntax/keys"
	"github.com/fcos-prep/fcos-prep/internal/syntax/systemd"
	"github.com/fcos-prep/fcos-prep/internal/syntax/yamldoc"
)

// iniFormat is a kind of file in the syntax of units: a unit, a Quadlet, or the settings of one of systemd's daemons.
type iniFormat struct {
	dialect systemd.Dialect
	// sections are those that such a file may have, the main one first, and tables say what may be in them.
	sections []string
	tables   []keys.Table
}

type iniFaultKind uint8

const (
	badLine iniFaultKind = iota
	badKey
	badValue
)

// iniFault is what a program will not take from a line.
type iniFault struct {
	kind          iniFaultKind
	line          int
	message, hint string
	// setting is empty for a line that is none.
	setting systemd.Setting
	// fatal faults cost the whole file. Unsure ones may do no harm: a later step or release may make sense of them.
	fatal, unsure bool
}

func (f iniFormat) lookup(section, key string) (keys.Type, bool) {
	for _, table := range f.tables {
		if valueType, known := table.Lookup(section, key); known {
			return valueType, true
		}
	}
	return "", false
}

func (f iniFormat) keysOf(section string) (names []string) {
	for _, table := range f.tables {
		names = append(names, table.Keys(section)...)
	}
	return names
}

// faults returns one for each cause: what only follows from a lost header or a broken line is left out.
func (f iniFormat) faults(text string) (faults []iniFault) {
	settings, strays := f.dialect.Parse(text)
	var last systemd.Setting
	inBrokenLine, reportedSection := false, -1
	for len(settings)+len(strays) > 0 {
		if len(settings) == 0 || len(strays) > 0 && strays[0].Line < settings[0].Line {
			stray := strays[0]
			if strays = strays[1:]; stray.IsHeader() {
				return append(faults, headerFault(stray))
			}
			if !inBrokenLine && (last.Section == "" || slices.Contains(f.sections, last.Section)) {
				faults, inBrokenLine = append(faults, f.strayFault(stray, last)), true
			}
			continue
		}
		setting := settings[0]
		settings = settings[1:]
		valueType, known := f.lookup(setting.Section, setting.Key)
		switch {
		case strings.HasPrefix(setting.Section, "X-") || strings.HasPrefix(setting.Key, "X-") &&
			f.dialect == systemd.Native:
		case !slices.Contains(f.sections, setting.Section):
			if reportedSection != setting.SectionLine {
				faults, reportedSection = append(faults, f.sectionFault(setting)), setting.SectionLine
			}
		case known:
			inBrokenLine = setting.IsCutShort() && f.dialect == systemd.Native
			if fault, found := valueFault(valueType, setting, inBrokenLine); found {
				faults = append(faults, fault)
			}
		case inBrokenLine:
		case strings.ContainsAny(setting.Key, " \t") || strings.HasPrefix(setting.Key, "-"):
			stray := systemd.Stray{Line: setting.Line, Text: setting.Key}
			faults, inBrokenLine = append(faults, f.strayFault(stray, last)), true
		default:
			faults = append(faults, f.keyFault(setting))
		}
		last = setting
	}
	return faults
}

func headerFault(stray systemd.Stray) iniFault {
	return iniFault{
		line: stray.Line, message: "this is not a whole section header", fatal: true, unsure: isPlaceholder(stray.Text),
		hint: "write [Name] alone on its line, with no comment after it",
	}
}

func (f iniFormat) strayFault(stray systemd.Stray, before systemd.Setting) iniFault {
	fault := iniFault{
		line: stray.Line, message: "this line is no setting", hint: "write Key=value, or start a comment with #",
		fatal: f.dialect != systemd.Native,
		// A template's own lines end in no backslash.
		unsure: isPlaceholder(stray.Text[:min(len(stray.Text), 3)]) ||
			strings.HasSuffix(before.Value, "}") && isTemplate(before.Value),
	}
	if strings.HasPrefix(before.Key, "Exec") || strings.HasPrefix(stray.Text, "-") {
		fault.hint = "if it continues the line above, end that one in a backslash, with no empty line between"
	}
	return fault
}

func (f iniFormat) sectionFault(setting systemd.Setting) iniFault {
	if setting.Section != "" {
		return iniFault{
			kind: badKey, line: setting.SectionLine, message: fmt.Sprintf("it has no section [%s]", setting.Section),
			hint: suggest.OneOf(setting.Section, f.sections[:min(len(f.sections), 80)]), setting: setting,
			unsure: isCosmetic(setting.Key) && setting.Section == "Unit",
		}
	}
	section := f.sections[0]
	if home := f.homeOf(setting.Key); home != "" {
		section = home
	}
	return iniFault{
		kind: badKey, line: setting.Line, message: fmt.Sprintf("%s= stands before any section", setting.Key),
		hint: fmt.Sprintf("put the line [%s] above it", section), fatal: f.dialect != systemd.Native,
		unsure: isCosmetic(setting.Key) && f.dialect == systemd.Native,
	}
}

func (f iniFormat) homeOf(key string) string {
	for _, section := range f.sections {
		if _, known := f.lookup(section, key); known {
			return section
		}
	}
	return ""
}

// isTemplate reports whether a text has the marks of a template engine, which no shell would take for its own.
func isTemplate(text string) bool {
	return slices.ContainsFunc([]string{"{{", "{%", "%{", "$${"}, func(mark string) bool {
		return strings.Contains(text, mark)
	})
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

func (f iniFormat) keyFault(setting systemd.Setting) iniFault {
	key, known := setting.Key, f.keysOf(setting.Section)
	fault := iniFault{
		kind: badKey, line: setting.Line, setting: setting,
		message: fmt.Sprintf("[%s] has no key %s=", setting.Section, yamldoc.Abbreviate(key)),
	}
	meant, isNear := suggest.Key(key, known)
	for word := range strings.FieldsSeq(borrowedKeys[key]) {
		if slices.Contains(known, word) {
			meant, isNear = word, true
		}
	}
	switch home := f.homeOf(key); {
	case home != "" && (!isNear || !strings.EqualFold(meant, key)):
		fault.hint, fault.unsure = fmt.Sprintf("move it to [%s]", home), isCosmetic(key)
	case isNear:
		fault.hint, fault.unsure = fmt.Sprintf("did you mean %s=?", meant), isCosmetic(meant)
	default:
		fault.hint = "remove it, unless the system is newer than fcos-prep and has it"
		// No release will have a key that does not look like one.
		fault.unsure = 'A' <= key[0] && key[0] <= 'Z' && !strings.ContainsAny(key, "_-.:") || isPlaceholder(key)
		for _, section := range f.sections {
			if meant, isSlip := suggest.Slip(key, f.keysOf(section)); isSlip {
				fault.hint, fault.unsure = fmt.Sprintf("did you mean %s=, in [%s]?", meant, section), false
			}
		}
	}
	return fault
}

func valueFault(valueType keys.Type, setting systemd.Setting, cutShort bool) (iniFault, bool) {
	fault := iniFault{kind: badValue, line: setting.Line, setting: setting}
	if cutShort {
		fault.kind, fault.message = badLine,
			"a space follows a backslash in "+setting.Key+"=, so the line does not go on"
		fault.hint = "remove the spaces at the end of the line"
		return fault, true
	}
	problem := systemd.CheckValue(valueType, setting)
	if problem == nil {
		return fault, false
	}
	fault.message, fault.hint, fault.fatal = "it cannot read "+setting.Key+"=", problem.Hint, problem.Fatal
	// The value of a variable may be a secret.
	if problem.Word != "" && valueType != "environ" {
		fault.message = fmt.Sprintf("%s= cannot be %s", setting.Key, quoted(problem.Word))
	}
	before, _, commented := strings.Cut(strings.ReplaceAll(setting.Value, "\t", " "), " #")
	commented = commented && valueType != "exec"
	if commented {
		fault.hint = "a comment has to stand on a line of its own"
	}
	// A list keeps its other words, and the default of Restart= is what its wrong words mean.
	uncommented := setting
	uncommented.Value = strings.TrimSpace(before)
	isList := valueType == "unit_deps" || valueType == "environ" || setting.Section == "Install"
	harmless := commented && isList && systemd.CheckValue(valueType, uncommented) == nil || isCosmetic(setting.Key) ||
		setting.Key == "Restart" && slices.Contains([]string{"never", "none", "false", "off"}, setting.Value)
	unreadable := setting.Value
	if valueType == "exec" {
		unreadable, _, _ = strings.Cut(unreadable, " ")
	}
	fault.unsure = harmless || isPlaceholder(unreadable) && (valueType != "environ" || isPlaceholder(problem.Word)) ||
		valueType == "exec" && strings.Contains(setting.Value, "{{ ")
	return fault, true
}
