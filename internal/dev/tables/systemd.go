package main

import (
	"io/fs"
	"log"
	"os"
	"path"
	"slices"
	"strings"
)

func systemdTables(source checkout) (string, map[string]table) {
	choices := enumerations(source)
	typeOf := func(parser string) string {
		if words := choices[parser]; words != "" {
			return words
		}
		return strings.TrimPrefix(strings.TrimPrefix(parser, "NULL"), "config_parse_")
	}
	tables := map[string]table{"shipped-units": shippedUnits(source)}
	for name, file := range map[string]string{
		"unit": "core/load-fragment-gperf.gperf.in", "system": "core/main.c",
		"network": "network/networkd-network-gperf.gperf", "netdev": "network/netdev/netdev-gperf.gperf",
		"link": "udev/net/link-config-gperf.gperf", "networkd": "network/networkd-gperf.gperf",
		"resolved": "resolve/resolved-gperf.gperf", "journald": "journal/journald-gperf.gperf",
		"timesyncd": "timesync/timesyncd-gperf.gperf", "logind": "login/logind-gperf.gperf",
		"coredump": "coredump/coredump-gperf.gperf",
	} {
		keys, text := table{}, source.read("src/"+file)
		for _, match := range matches(`\{ "(\w+)", +"(\w+)",(?: /\*.*\*/)? +(config_parse_\w+)`, text) {
			keys.add(match[1], match[2], typeOf(match[3]))
		}
		// The keys that several unit types share are macros, and become sections of their own.
		macro := ""
		for _, match := range matches(`(?m)^(?:\{%- macro ([A-Z]+)_|\{\{ ([A-Z]+)_\w+\('(\w+)'|([\w{}-]+)\.(\w+), `+
			`+(\w+))`, text) {
			switch {
			case match[1] != "":
				macro = "*" + strings.ToLower(match[1])
			case match[2] != "":
				keys.add(match[3], "*"+strings.ToLower(match[2]), "")
			default:
				keys.add(strings.Replace(match[4], "{{type}}", macro, 1), match[5], typeOf(match[6]))
			}
		}
		tables[name] = keys
	}
	return strings.TrimSpace(source.read("meson.version")), tables
}

// enumerations returns, for each parser that only looks a word up, the words: "=a|b", or "?a|b" where a boolean will do
// too.
func enumerations(source checkout) map[string]string {
	var all strings.Builder
	err := fs.WalkDir(os.DirFS(string(source)), "src", func(name string, _ fs.DirEntry, err error) error {
		if path.Ext(name) == ".c" {
			if text := source.read(name); strings.Contains(text, "_ENUM") || strings.Contains(text, "STRING_TABLE") {
				all.WriteString(text)
			}
		}
		return err
	})
	if err != nil {
		log.Fatal(err)
	}
	words, defined := map[string][]string{}, map[string]int{}
	for _, match := range matches(`(?s)const (\w+)_table\[\w*\] = \{(.*?)\};`, all.String()) {
		defined[match[1]]++
		for _, word := range matches(`\] *= "([^" ]+)"`, match[2]) {
			words[match[1]] = append(words[match[1]], word[1])
		}
	}
	signs := map[string]string{}
	for _, match := range matches(`DEFINE_(?:PRIVATE_)?STRING_TABLE_LOOKUP(?:_FROM_STRING)?(_WITH_BOOLEAN)?\(\s*(\w+),`,
		all.String()) {
		signs[match[2]] = map[bool]string{false: "=", true: "?"}[match[1] != ""]
	}
	choices := map[string]string{}
	for _, match := range matches(`DEFINE_CONFIG_PARSE_ENUM(?:_WITH_DEFAULT)?\(\s*(\w+),\s*(\w+),`, all.String()) {
		if name := match[2]; signs[name] != "" && defined[name] == 1 && len(words[name]) > 0 {
			choices[match[1]] = signs[name] + strings.Join(slices.Sorted(slices.Values(words[name])), "|")
		}
	}
	// These have a parser of their own, which looks the word up in the table of its name.
	for _, name := range []string{"kill_mode", "emergency_action", "netdev_kind"} {
		choices["config_parse_"+name] = "=" + strings.Join(slices.Sorted(slices.Values(words[name])), "|")
	}
	return choices
}

// shippedUnits returns systemd's own units. A daemon is a service that takes only one ExecStart=, and has it.
func shippedUnits(source checkout) table {
	units := table{}
	for section, directory := range map[string]string{"system": "units", "user": "units/user"} {
		files, err := fs.ReadDir(os.DirFS(string(source)), directory)
		if err != nil {
			log.Fatal(err)
		}
		for _, file := range files {
			name := strings.TrimSuffix(file.Name(), ".in")
			if !file.Type().IsRegular() ||
				first(`\.(service|socket|target|timer|path|slice|mount|automount)$`, name) == "" {
				continue
			}
			text, kind := source.read(path.Join(directory, file.Name())), ""
			if strings.Contains(text, "\nExecStart=") && !strings.Contains(text, "\nType=oneshot") {
				kind = "daemon"
			}
			units.add(section, name, kind)
			for _, alias := range strings.Fields(first(`\nAlias=(.*)`, text)) {
				units.add(section, alias, "")
			}
		}
	}
	return units
}
