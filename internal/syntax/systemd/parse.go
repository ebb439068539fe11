package systemd

import (
	"slices"
	"strings"
)

// Setting is one assignment of a unit file.
type Setting struct {
	Section, Key, Value string
	// Line is where the setting starts, and SectionLine where its section does, from 1.
	Line, SectionLine int
}

// Parse returns the settings of a unit file or drop-in, with the line numbers
// that go-systemd's parser does not keep. Like systemd, it skips what is not a setting.
func Parse(text string) []Setting {
	var settings []Setting
	var current Setting
	var continued strings.Builder
	number := 0
	for line := range strings.Lines(text + "\n\n") {
		number++
		line = strings.Trim(line, " \t\r\n")
		if strings.HasPrefix(line, "#") || strings.HasPrefix(line, ";") {
			continue
		}
		if continued.Len() == 0 {
			current.Line = number
		}
		if backslashes := len(line) - len(strings.TrimRight(line, `\`)); backslashes%2 == 1 {
			continued.WriteString(line[:len(line)-1] + " ")
			continue
		}
		line = continued.String() + line
		continued.Reset()
		if strings.HasPrefix(line, "[") && strings.HasSuffix(line, "]") {
			current.Section, current.SectionLine = line[1:len(line)-1], current.Line
		} else if key, value, ok := strings.Cut(line, "="); ok {
			current.Key, current.Value = strings.Trim(key, " \t"), strings.Trim(value, " \t")
			settings = append(settings, current)
		}
	}
	return settings
}

// IsTrue reports whether a boolean setting is on.
func IsTrue(value string) bool {
	return slices.Contains([]string{"1", "yes", "y", "true", "t", "on"}, strings.ToLower(value))
}

// IsFalse reports whether a boolean setting is off.
func IsFalse(value string) bool {
	return slices.Contains([]string{"0", "no", "n", "false", "f", "off"}, strings.ToLower(value))
}
