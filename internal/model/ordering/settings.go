package ordering

import (
	"path"
	"slices"
	"strings"

	"github.com/fcos-prep/fcos-prep/internal/syntax/systemd"
)

// NamesUnits reports whether the value of a setting that the boot's order depends on is a list of units.
func NamesUnits(key string) bool {
	return slices.Contains([]string{
		"After", "Before", "Wants", "Requires", "Requisite", "BindsTo", "Upholds", "Conflicts", "Sockets", "Service",
		"Unit", "Slice", "WantedBy", "RequiredBy", "UpheldBy",
	}, key)
}

// Essence returns as much of a setting's value as the graph reads, and false for a setting that it does not read.
// What is left are names of units, paths and fixed words: no command, address or text.
func Essence(setting systemd.Setting) (string, bool) {
	key, value := setting.Key, setting.Value
	keep := func(separator string, wanted func(string) bool) string {
		words := strings.Split(strings.Join(strings.Fields(value), " "), separator)
		return strings.Join(slices.DeleteFunc(words, func(word string) bool { return !wanted(word) }), separator)
	}
	isAny := func(keys ...string) bool { return slices.Contains(keys, key) }
	switch {
	case strings.HasPrefix(setting.Section, "X-"):
	case NamesUnits(key):
		kept := keep(" ", func(name string) bool { _, err := systemd.ParseUnitName(name); return err == nil })
		return kept, kept != "" || value == ""
	case isAny("DefaultDependencies", "PrivateTmp", "Accept", "Persistent"):
		return value, systemd.IsBoolean(value)
	case isAny("RequiresMountsFor", "WantsMountsFor", "WorkingDirectory", "RootDirectory", "RootImage", "Where",
		"What", "DirectoryNotEmpty"), strings.HasPrefix(key, "Listen"), strings.HasPrefix(key, "Path"):
		return value, value == "" || path.IsAbs(strings.TrimLeft(value, `-"`)) && !strings.HasPrefix(value, "//")
	case isAny("Type", "BusName"), slices.ContainsFunc(systemd.ExecutionDirectories(),
		func(kind systemd.ExecutionDirectory) bool { return kind.Key == key }):
		return value, true
	case isAny("StandardInput", "StandardOutput", "StandardError"):
		kind, _, _ := strings.Cut(value, ":")
		return kind, true
	case key == "Options":
		return keep(",", func(option string) bool {
			return slices.Contains([]string{"bind", "rbind", "loop", "_netdev", "nofail", "fail", "x-initrd.mount"},
				option)
		}), true
	case key == "OnCalendar" && value != "", setting.Section == "Socket" && strings.HasPrefix(key, "Exec"):
		return "-", true // only that there is one
	}
	return "", false
}
