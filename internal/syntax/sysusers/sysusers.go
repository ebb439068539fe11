// Package sysusers reads the lines of sysusers.d(5).
package sysusers

import (
	"strings"

	"github.com/fcos-prep/fcos-prep/internal/syntax/systemd"
)

// Type says what a line creates.
type Type string

// The types that name accounts.
const (
	User       Type = "u"
	Group      Type = "g"
	Membership Type = "m"
)

// Entry is a line. A field that is left out is empty, and so is a Home of "-".
type Entry struct {
	// Type is without the ! that locks an account.
	Type Type
	Name string
	// ID is a user's UID or UID:GROUP, a group's GID, or the group of a membership.
	ID   string
	Home string
}

// Parse returns the entries of a file. It does not judge them.
func Parse(text string) (entries []Entry) {
	for line := range strings.Lines(text) {
		fields := systemd.Words(strings.TrimSpace(line))
		if len(fields) == 0 || strings.HasPrefix(fields[0], "#") {
			continue
		}
		// TYPE NAME ID GECOS HOME, of which all but the first may be missing.
		fields = append(fields, "", "", "", "")
		entry := Entry{Type: Type(strings.TrimSuffix(fields[0], "!")), Name: fields[1], ID: fields[2]}
		if fields[4] != "-" {
			entry.Home = fields[4]
		}
		entries = append(entries, entry)
	}
	return entries
}
