// Package keys says which settings other programs know. internal/dev/tables generates the tables from their sources.
package keys

import (
	"embed"
	"maps"
	"slices"
	"strings"
	"sync"
)

//go:embed tables
var files embed.FS

// Type is what a program does with a value: the name of its parser, or a choice among words.
type Type string

// Choices returns the words that a value may be, if it is such a choice, and whether a boolean will do too.
func (t Type) Choices() (words []string, orBoolean bool) {
	if t == "" || t[0] != '=' && t[0] != '?' {
		return nil, false
	}
	return strings.Split(string(t[1:]), "|"), t[0] == '?'
}

// Table holds the type of each key, by section. A key that starts with "*" stands for the section of that name.
type Table map[string]map[string]Type

var loaded sync.Map

// Of returns the table with a name. It is read on first use, since most configs need few of them.
func Of(name string) Table {
	if table, done := loaded.Load(name); done {
		return table.(Table)
	}
	text, err := files.ReadFile("tables/" + name + ".txt")
	if err != nil {
		panic(err)
	}
	table := Table{}
	var section map[string]Type
	for line := range strings.Lines(string(text)) {
		switch line = strings.TrimSpace(line); line[0] {
		case '#':
		case '[':
			section = map[string]Type{}
			table[line[1:len(line)-1]] = section
		default:
			key, valueType, _ := strings.Cut(line, " ")
			section[key] = Type(valueType)
		}
	}
	loaded.Store(name, table)
	return table
}

// shared are the sections that others take in.
var shared = []string{"*exec", "*kill", "*cgroup"}

// Lookup returns the type of a key.
func (t Table) Lookup(section, key string) (Type, bool) {
	if valueType, known := t[section][key]; known {
		return valueType, !strings.HasPrefix(key, "*")
	}
	for _, name := range shared {
		if _, taken := t[section][name]; taken {
			if valueType, known := t[name][key]; known {
				return valueType, true
			}
		}
	}
	return "", false
}

// Keys returns those of a section that are not obsolete, sorted.
func (t Table) Keys(section string) (names []string) {
	for key, valueType := range t[section] {
		if strings.HasPrefix(key, "*") {
			names = append(names, t.Keys(key)...)
		} else if valueType != "warn_compat" {
			names = append(names, key)
		}
	}
	slices.Sort(names)
	return names
}

// Sections returns the names of the sections, sorted.
func (t Table) Sections() []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(t)), func(name string) bool { return name[0] == '*' })
}
