package spec

import (
	"slices"
	"strings"
	"sync"

	"github.com/fcos-prep/fcos-prep/internal/finding"
	"github.com/fcos-prep/fcos-prep/internal/finding/suggest"
	"github.com/fcos-prep/fcos-prep/internal/syntax/jsonschema"
	"github.com/fcos-prep/fcos-prep/internal/syntax/paths"
	"github.com/fcos-prep/fcos-prep/internal/syntax/systemd"
	"github.com/fcos-prep/fcos-prep/internal/syntax/yamldoc"
)

// Mount is an item of bind_mounts. A nil flag was not named.
type Mount struct {
	At                 *yamldoc.Node
	Source, Mountpoint string
	// The plan resolves the two above; these stay as they were typed.
	TypedSource, TypedMountpoint                       string
	Options                                            []Located[Option]
	Type                                               paths.Kind
	Recursive, CreateSource, Remote, Relabel, Optional *bool
	Owner                                              Ownership
	RequiredBy, Before, After                          []Located[systemd.UnitName]
}

// Option is a mount flag or a propagation.
type Option string

// The options that the plan tells apart.
const (
	ReadOnly   Option = "ro"
	ReadWrite  Option = "rw"
	Shared     Option = "shared"
	Slave      Option = "slave"
	Private    Option = "private"
	Unbindable Option = "unbindable"
)

// Restrictions returns the flags that take something away, in the order in which they are written.
func Restrictions() []Option { return []Option{ReadOnly, "nosuid", "nodev", "noexec"} }

// OptionNames returns every option.
func OptionNames() []string {
	return []string{
		"ro", "rw", "exec", "noexec", "suid", "nosuid", "dev", "nodev",
		"shared", "rshared", "slave", "rslave", "private", "rprivate", "unbindable", "runbindable",
	}
}

// Restriction returns the restriction that a flag sets or lifts, and "" for a propagation.
func (o Option) Restriction() Option {
	if o == ReadOnly || o == ReadWrite {
		return ReadOnly
	}
	if restriction := "no" + o.Lifted(); slices.Contains(Restrictions(), restriction) {
		return restriction
	}
	return ""
}

// Propagation returns a propagation without its r.
func (o Option) Propagation() Option { return Option(strings.TrimPrefix(string(o), "r")) }

func parseOptions(text string) ([]Option, *mistake) {
	var options []Option
	for word := range strings.SplitSeq(text, ",") {
		switch word = strings.TrimSpace(word); {
		case word == "bind" || word == "rbind":
			return nil, &mistake{
				"holds " + word + ", which is not an option here",
				"drop it: every item is a bind mount, and recursive: true stands for rbind",
			}
		case word != "" && !slices.Contains(OptionNames(), word):
			return nil, &mistake{"holds an unknown option", suggest.OneOf(word, OptionNames())}
		case word != "":
			options = append(options, Option(word))
		}
	}
	return options, nil
}

func optionsValue() reader[[]Located[Option]] {
	schema := func() jsonschema.Schema {
		commaSeparated := jsonschema.Schema{Type: []jsonschema.Type{jsonschema.String}, Pattern: ","}
		return orVariable(jsonschema.Schema{Enum: OptionNames()}, commaSeparated)
	}
	return convert(oneOrMore(located(scalar("an option", schema, parseOptions))),
		func(items []Located[[]Option], _ *yamldoc.Node) (options []Located[Option]) {
			for _, item := range items {
				for _, option := range item.Value {
					options = append(options, Located[Option]{option, item.At})
				}
			}
			return options
		})
}

type unitNames = []Located[systemd.UnitName]

var mountKeys = sync.OnceValue(func() keys[Mount] {
	flag, units := optional(boolValue()), oneOrMore(unitValue())
	return keys[Mount]{
		required(key("source", pathValue(), identifies, func(m *Mount) *string { return &m.Source },
			"the absolute path whose contents are mounted")),
		required(key("mountpoint", pathValue(), identifies, func(m *Mount) *string { return &m.Mountpoint },
			"the absolute path at which they appear")),
		key("recursive", flag, agreeIfSet, func(m *Mount) **bool { return &m.Recursive },
			"carry the source's submounts along; ro, noexec, nosuid and nodev then cover them too"),
		key("options", optionsValue(), unite, func(m *Mount) *[]Located[Option] { return &m.Options },
			"flags, and at most one propagation, as a list or separated by commas"),
		key("type", choice[paths.Kind]("directory", "file"), agree, func(m *Mount) *paths.Kind { return &m.Type },
			"whether the source is a directory or a file"),
		key("create_source", flag, agreeIfSet, func(m *Mount) **bool { return &m.CreateSource },
			"create a missing source directory; by default wherever the system is writable"),
		key("user", ownerValue(), agreeLocated, func(m *Mount) *Name { return &m.Owner.User },
			"the owner of the source, as a name or an id, set before the mount"),
		key("group", ownerValue(), agreeLocated, func(m *Mount) *Name { return &m.Owner.Group },
			"the group of the source, as a name or an id, set before the mount"),
		key("mode", modeValue(0o7777), agreeIfSet, func(m *Mount) **Mode { return &m.Owner.Mode },
			"the octal mode of the source, set before the mount"),
		key("required_by", units, unite, func(m *Mount) *unitNames { return &m.RequiredBy },
			"units that start after the mount and not without it"),
		key("before", units, unite, func(m *Mount) *unitNames { return &m.Before },
			"units that start after the mount, and also without it"),
		key("after", units, unite, func(m *Mount) *unitNames { return &m.After }, "units that the mount waits for"),
		key("optional", flag, agreeIfSet, func(m *Mount) **bool { return &m.Optional },
			"nothing but required_by and before waits for the mount; inferred when it lies on a nofail filesystem"),
		key("remote", flag, agreeIfSet, func(m *Mount) **bool { return &m.Remote },
			"the source is on a network filesystem; inferred when the config mounts one above it"),
		key("relabel", flag, agreeIfSet, func(m *Mount) **bool { return &m.Relabel },
			"rewrite the SELinux labels of the source's contents to those of the mountpoint's path"),
	}
})

func mountValue() reader[Mount] {
	return convert(mountKeys().value(), func(m Mount, at *yamldoc.Node) Mount {
		m.At, m.TypedSource, m.TypedMountpoint = at, m.Source, m.Mountpoint
		return m
	})
}

// Join adds another item for the same source and mountpoint. Only the plan can
// tell which those are, because it follows the target's symlinks.
func (m *Mount) Join(more Mount, findings *finding.List) {
	mountKeys().keyByKey(joiner{findings, "the mount on " + more.Mountpoint, m.At, more.At}, "", m, more)
}

// JoinOwner adds the ownership that another mount gives the same source.
func (m *Mount) JoinOwner(more Mount, findings *finding.List) {
	ownershipKeys().keyByKey(joiner{findings, m.Source, m.At, more.At}, "", &m.Owner, more.Owner)
}

// Lifted returns the flag that lifts a restriction.
func (o Option) Lifted() Option {
	if o == ReadOnly {
		return ReadWrite
	}
	return Option(strings.TrimPrefix(string(o), "no"))
}
