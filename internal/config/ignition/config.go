// Package ignition is the model of a finished config: what Ignition will put
// on the node, decoded, with the place in the user's files that each part came from.
package ignition

import (
	"crypto/sha256"
	"crypto/sha512"
	"encoding/hex"
	"io"
	"slices"
	"strings"

	"github.com/fcos-prep/fcos-prep/internal/syntax/paths"
	"github.com/fcos-prep/fcos-prep/internal/syntax/systemd"
	"github.com/fcos-prep/fcos-prep/internal/syntax/yamldoc"
)

// Config is an Ignition config of any version.
type Config struct {
	Version string
	// Partial says that the node gets more than we can see, from a merged config.
	Partial bool
	// ReplacedAt is the ignition.config.replace for whose sake Ignition discards all the rest, if there is one.
	ReplacedAt *yamldoc.Node
	// Discarded is the config that this one has replaced, if there is one.
	Discarded   *Config
	Entries     []Entry
	Units       []Unit
	Users       []User
	Groups      []Group
	Filesystems []Filesystem
	Storage     Storage
	// KernelArguments are those to be added, and RemovedArguments those to be taken away.
	KernelArguments, RemovedArguments []Text
	// Tree is the input that the config was made from.
	Tree *yamldoc.Node
	// Embeds are the values that name a local file. Each has that file.
	Embeds []*yamldoc.Node
}

// Origin is where an item came from.
type Origin struct {
	// At is the item in the user's file. For a generated item it is only a position.
	At *yamldoc.Node
	// Generated items were written by fcos-prep.
	Generated bool
	// Why says in a few words what a generated item is for, and Source is the spec's item.
	Why    string
	Source *yamldoc.Node
}

// Entry is a file, directory or link.
type Entry struct {
	Origin
	Kind        paths.Kind
	Path        string
	Overwrite   bool
	Mode        *int
	User, Group Owner
	// Contents is nil for a file that is only appended to, or left empty.
	Contents *Text
	Appends  []Text
	Target   string
	Hard     bool
	// Amends says that a generated entry only adds keys to the hand-written one with its path.
	Amends bool
}

// Texts returns the contents and then the appends.
func (e *Entry) Texts() []Text {
	if e.Contents == nil {
		return e.Appends
	}
	return append([]Text{*e.Contents}, e.Appends...)
}

// Owner is a user or group, by name or by id.
type Owner struct {
	Name string
	ID   *int
}

// Text is the contents of a file or unit.
type Text struct {
	Data string
	// URL is set, and Data empty, when the node fetches the contents.
	URL string
	// Hash is the verification.hash of such contents, if they have one.
	Hash string
	At   *yamldoc.Node
	// WrongHash is the verification.hash that Data does not have, if there is one.
	WrongHash *yamldoc.Node
}

// HasHash reports whether contents have a hash in Ignition's form.
func HasHash(contents io.Reader, hash string) (bool, error) {
	function, sum, _ := strings.Cut(strings.ToLower(hash), "-")
	digest := sha512.New()
	if function == "sha256" {
		digest = sha256.New()
	}
	_, err := io.Copy(digest, contents)
	return sum == hex.EncodeToString(digest.Sum(nil)), err
}

// Unit is an item of systemd.units.
type Unit struct {
	Origin
	Name     systemd.UnitName
	Enabled  *bool
	Masked   bool
	Contents *Text
	Dropins  []Dropin
}

// Dropin is a drop-in of a unit.
type Dropin struct {
	Name     string
	Contents Text
}

// User is an item of passwd.users.
type User struct {
	Origin
	Name                              string
	UID                               *int
	Gecos, Home, Shell, PrimaryGroup  string
	Groups                            []string
	System, NoCreateHome, NoUserGroup bool
	PasswordHash                      *string
	SSHKeys                           []Text
	// Deleted users have should_exist set to false.
	Deleted bool
	// First says that a generated user goes before the hand-written ones.
	First bool
}

// Group is an item of passwd.groups.
type Group struct {
	Origin
	Name            string
	GID             *int
	System, Deleted bool
	// First says that a generated group goes before the hand-written ones.
	First bool
}

// Filesystem is an item of storage.filesystems that Ignition mounts.
type Filesystem struct {
	Origin
	Path string
}

// Plus returns a config with the items of both.
func (c *Config) Plus(more *Config) *Config {
	return &Config{
		Version:     c.Version,
		Partial:     c.Partial || more.Partial,
		ReplacedAt:  c.ReplacedAt,
		Entries:     slices.DeleteFunc(slices.Concat(c.Entries, more.Entries), func(e Entry) bool { return e.Amends }),
		Units:       slices.Concat(c.Units, more.Units),
		Users:       slices.Concat(c.Users, more.Users),
		Groups:      slices.Concat(c.Groups, more.Groups),
		Filesystems: slices.Concat(c.Filesystems, more.Filesystems),
		// Nothing generates these.
		Storage: c.Storage, KernelArguments: c.KernelArguments, RemovedArguments: c.RemovedArguments,
		Tree: c.Tree, Embeds: c.Embeds,
	}
}

// IsEmpty reports whether the config has no items.
func (c *Config) IsEmpty() bool {
	return len(c.Entries)+len(c.Units)+len(c.Users)+len(c.Groups)+len(c.Filesystems) == 0
}
