// Package keys says which settings other programs know. internal/dev/tables generates the tables from their sources.
package keys

import (
	"embed"
	"iter"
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

// Table holds the sorted lines of each section: a key and its type. A key that starts with "*" stands for the section
// of that name. A run looks up few keys, so searching the lines is quicker than making maps of them.
type Table map[string][]string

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
	for _, section := range strings.Split(strings.TrimSpace(string(text)), "\n[")[1:] {
		lines := strings.Split(section, "\n")
		table[strings.TrimSuffix(lines[0], "]")] = lines[1:]
	}
	loaded.Store(name, table)
	return table
}

// shared are the sections that others take in.
var shared = []string{"*exec", "*kill", "*cgroup"}

// All yields a section's own keys, with their types.
func (t Table) All(section string) iter.Seq2[string, Type] {
	return func(yield func(string, Type) bool) {
		for _, line := range t[section] {
			if key, valueType, _ := strings.Cut(line, " "); !yield(key, Type(valueType)) {
				return
			}
		}
	}
}

func (t Table) own(section, key string) (Type, bool) {
	i, _ := slices.BinarySearch(t[section], key)
	if i == len(t[section]) {
		return "", false
	}
	if name, valueType, _ := strings.Cut(t[section][i], " "); name == key {
		return Type(valueType), true
	}
	return "", false
}

// Lookup returns the type of a key.
func (t Table) Lookup(section, key string) (Type, bool) {
	if valueType, known := t.own(section, key); known {
		return valueType, !strings.HasPrefix(key, "*")
	}
	for _, name := range shared {
		if _, taken := t.own(section, name); taken {
			if valueType, known := t.own(name, key); known {
				return valueType, true
			}
		}
	}
	return "", false
}

// Keys returns those of a section that are not obsolete, sorted.
func (t Table) Keys(section string) (names []string) {
	for key, valueType := range t.All(section) {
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
