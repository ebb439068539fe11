package spec

import (
	"slices"
	"strings"

	"github.com/fcos-prep/fcos-prep/internal/config/ignition"
	"github.com/fcos-prep/fcos-prep/internal/finding/suggest"
	"github.com/fcos-prep/fcos-prep/internal/syntax/jsonschema"
	"github.com/fcos-prep/fcos-prep/internal/syntax/systemd"
	"github.com/fcos-prep/fcos-prep/internal/syntax/yamldoc"
)

// Mount is an item of bind_mounts. A nil flag was not named.
type Mount struct {
	At                 *yamldoc.Node
	Source, Mountpoint string
	// The plan resolves the two above; these stay as they were written.
	WrittenSource, WrittenMountpoint         string
	Options                                  []Located[Option]
	Type                                     ignition.Kind
	Recursive, CreateSource, Remote, Relabel *bool
	Owner                                    Ownership
	RequiredBy, After                        []Located[systemd.UnitName]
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
	if restriction := "no" + Option(strings.TrimPrefix(string(o), "no")); slices.Contains(Restrictions(), restriction) {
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
			return nil, &mistake{"holds " + word + ", which is not an option here", "drop it: every item is a bind mount, and recursive: true stands for rbind"}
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

func mountValue() reader[Mount] {
	flag, units := optional(boolValue()), oneOrMore(unitValue())
	return convert(object(
		required(key("source", "the absolute path whose contents are mounted", pathValue(), func(m *Mount) *string { return &m.Source })),
		required(key("mountpoint", "the absolute path at which they appear", pathValue(), func(m *Mount) *string { return &m.Mountpoint })),
		key("recursive", "carry the source's submounts along; ro, noexec, nosuid and nodev then cover them too", flag, func(m *Mount) **bool { return &m.Recursive }),
		key("options", "flags, and at most one propagation, as a list or separated by commas", optionsValue(), func(m *Mount) *[]Located[Option] { return &m.Options }),
		key("type", "whether the source is a directory or a file", choice[ignition.Kind]("directory", "file"), func(m *Mount) *ignition.Kind { return &m.Type }),
		key("create_source", "create a missing source directory; by default wherever the system is writable", flag, func(m *Mount) **bool { return &m.CreateSource }),
		key("user", "the owner of the source, as a name or an id, set before the mount", ownerValue(), func(m *Mount) *Name { return &m.Owner.User }),
		key("group", "the group of the source, as a name or an id, set before the mount", ownerValue(), func(m *Mount) *Name { return &m.Owner.Group }),
		key("mode", "the octal mode of the source, set before the mount", modeValue(0o7777), func(m *Mount) **Mode { return &m.Owner.Mode }),
		key("required_by", "units that start after the mount and not without it", units, func(m *Mount) *[]Located[systemd.UnitName] { return &m.RequiredBy }),
		key("after", "units that the mount waits for", units, func(m *Mount) *[]Located[systemd.UnitName] { return &m.After }),
		key("remote", "the source is on a network filesystem; inferred when the config mounts one above it", flag, func(m *Mount) **bool { return &m.Remote }),
		key("relabel", "give the contents the SELinux labels of the mountpoint's path", flag, func(m *Mount) **bool { return &m.Relabel }),
	), func(m Mount, at *yamldoc.Node) Mount {
		m.At, m.WrittenSource, m.WrittenMountpoint = at, m.Source, m.Mountpoint
		return m
	})
}

// Lifted returns the flag that lifts a restriction.
func (o Option) Lifted() Option {
	if o == ReadOnly {
		return ReadWrite
	}
	return Option(strings.TrimPrefix(string(o), "no"))
}
