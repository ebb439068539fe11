package machine

import "github.com/fcos-prep/fcos-prep/pkg/users"

// Database is one of the two account databases, named as its file in /etc.
type Database string

// The databases.
const (
	Passwd Database = "passwd"
	Group  Database = "group"
)

// File returns the database's file.
func (d Database) File() string { return "/etc/" + string(d) }

// Shadow returns the name of the database's shadow file in /etc.
func (d Database) Shadow() string {
	if d == Passwd {
		return "shadow"
	}
	return "gshadow"
}

// Noun returns "user" or "group".
func (d Database) Noun() string {
	if d == Passwd {
		return "user"
	}
	return "group"
}

// IDName returns "uid" or "gid".
func (d Database) IDName() string { return d.Noun()[:1] + "id" }

// ParseLine returns the name and id of a line of the database's file.
func (d Database) ParseLine(line string) (string, users.ID, error) {
	if d == Passwd {
		user, err := users.ParseUser(line)
		return user.Name, user.UID, err
	}
	group, err := users.ParseGroup(line)
	return group.Name, group.GID, err
}
