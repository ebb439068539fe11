// Package keys says which settings other programs know. internal/dev/tables generates the tables from their sources.
package keys

import (
	"embed"
	"iter"
	"maps"
	"slices"
	"sort"
	"strings"
	"sync"
)

//go:embed tables
var files embed.FS

// Nearly every run reads these two tables. As strings, they need no copying.
var (
	//go:embed tables/unit.txt
	unitText string
	//go:embed tables/shipped-units.txt
	shippedUnitsText string
)

// textOf returns the text of the table with a name.
func textOf(name string) string {
	switch name {
	case "unit":
		return unitText
	case "shipped-units":
		return shippedUnitsText
	}
	text, err := files.ReadFile("tables/" + name + ".txt")
	if err != nil {
		panic(err)
	}
	return string(text)
}

// Type is what a program does with a value. It is the name of a parser, such as "bool", or a choice among words:
// "=a|b" takes a or b, and "?a|b" takes a boolean too.
type Type string

// Choices returns the words that a value may be, if it is such a choice, and whether a boolean will do too.
func (t Type) Choices() (words []string, orBoolean bool) {
	if t == "" || (t[0] != '=' && t[0] != '?') {
		return nil, false
	}
	return strings.Split(string(t[1:]), "|"), t[0] == '?'
}

// Table holds the text of each section: sorted lines of a key and its type. A run looks up few keys, so searching the
// text is quicker than making maps of it.
//
// Keys that several sections have are in a shared section, whose name starts with "*". A section includes one by
// listing that name, such as "*exec", among its keys.
type Table map[string]string

// loaded holds each Table that has been read, by its name.
var loaded sync.Map

// Of returns the table with a name. It is read on first use, since most configs need few of them.
func Of(name string) Table {
	if table, done := loaded.Load(name); done {
		return table.(Table)
	}
	table := Table{}
	for _, section := range strings.Split(strings.TrimSpace(textOf(name)), "\n[")[1:] {
		title, lines, _ := strings.Cut(section, "\n")
		table[strings.TrimSuffix(title, "]")] = lines
	}
	loaded.Store(name, table)
	return table
}

// Version returns the version of the sources from which the table with a name was generated.
// It is the last word of the table's first line.
func Version(name string) string {
	heading, _, _ := strings.Cut(textOf(name), ".\n")
	return heading[strings.LastIndexByte(heading, ' ')+1:]
}

var sharedSections = []string{"*exec", "*kill", "*cgroup"}

// All yields a section's own keys, with their types.
func (t Table) All(section string) iter.Seq2[string, Type] {
	return func(yield func(string, Type) bool) {
		for line := range strings.Lines(t[section]) {
			if !yield(keyAndType(line)) {
				return
			}
		}
	}
}

// keyAndType reads the first line of a text.
func keyAndType(lines string) (string, Type) {
	line, _, _ := strings.Cut(lines, "\n")
	key, valueType, _ := strings.Cut(line, " ")
	return key, Type(valueType)
}

// own looks a key up in one section, without the shared sections. It is a binary search over the bytes of the
// section's text, in which each byte stands for its line.
func (t Table) own(section, key string) (Type, bool) {
	lines := t[section]
	lineAt := func(offset int) (string, Type) {
		return keyAndType(lines[strings.LastIndexByte(lines[:offset], '\n')+1:])
	}
	offset := sort.Search(len(lines), func(offset int) bool {
		name, _ := lineAt(offset)
		return name >= key
	})
	if name, valueType := lineAt(offset); name == key && key != "" {
		return valueType, true
	}
	return "", false
}

// Lookup returns the type of a key.
func (t Table) Lookup(section, key string) (Type, bool) {
	if valueType, known := t.own(section, key); known {
		return valueType, !strings.HasPrefix(key, "*")
	}
	for _, name := range sharedSections {
		if _, isIncluded := t.own(section, name); isIncluded {
			if valueType, known := t.own(name, key); known {
				return valueType, true
			}
		}
	}
	return "", false
}

// Keys returns the sorted keys of a section and of the shared sections that it includes, except for obsolete keys.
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
