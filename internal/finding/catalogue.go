package finding

import (
	"slices"

	"github.com/fcos-prep/fcos-prep/pkg/diag"
)

// Evidence says how we know what a finding claims about the node.
type Evidence string

// The kinds of evidence.
const (
	// AtDesk findings are about the input alone and claim nothing about a boot.
	AtDesk Evidence = "input alone"
	// Booted findings have a scenario in which the bad config fails and the fix works.
	Booted Evidence = "booted"
	// Upstream findings rest on the sources or manuals of the programs involved.
	Upstream Evidence = "upstream sources"
)

// Entry describes one code.
type Entry struct {
	Code diag.Code
	// Severity is the highest that the code takes.
	Severity diag.Severity
	// Assumed errors rest on what we believe about the target, so allow can silence them.
	Assumed  bool
	Evidence Evidence
	// Effect is what would happen, and Fix what to do about it.
	Effect, Fix string
}

// Family is a group of related codes.
type Family struct {
	Title   string
	Entries []Entry
}

// Catalogue returns every code, by family.
func Catalogue() []Family {
	return []Family{
		{"Input", inputEntries},
		{"Paths", pathEntries},
		{"Mounts and units", mountEntries},
		{"Devices and SELinux", deviceEntries},
		{"Accounts", accountEntries},
	}
}

// Lookup returns the catalogue's entry for a code.
func Lookup(code diag.Code) (Entry, bool) {
	for _, family := range Catalogue() {
		if i := slices.IndexFunc(family.Entries, func(e Entry) bool { return e.Code == code }); i >= 0 {
			return family.Entries[i], true
		}
	}
	return Entry{}, false
}

// Codes returns the name of every code.
func Codes() []string {
	var codes []string
	for _, family := range Catalogue() {
		for _, entry := range family.Entries {
			codes = append(codes, string(entry.Code))
		}
	}
	return codes
}
