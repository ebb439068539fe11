package spec

import (
	"slices"
	"strings"

	"github.com/fcos-prep/fcos-prep/internal/finding/suggest"
	"github.com/fcos-prep/fcos-prep/internal/syntax/jsonschema"
	"github.com/fcos-prep/fcos-prep/internal/syntax/yamldoc"
)

// Option is a mount flag or a propagation.
type Option string

// The options that the plan tells apart.
const (
	ReadOnly     Option = "ro"
	ReadWrite    Option = "rw"
	NoSetuid     Option = "nosuid"
	NoAccessTime Option = "noatime"
	RelativeTime Option = "relatime"
	Shared       Option = "shared"
	Slave        Option = "slave"
	Private      Option = "private"
	Unbindable   Option = "unbindable"
)

// Restrictions returns the flags that take something away, in the order in which they are written.
func Restrictions() []Option {
	return []Option{ReadOnly, NoSetuid, "nodev", "noexec", NoAccessTime, "nodiratime", "nosymfollow"}
}

// IsAboutRights reports whether a flag says what may be done with files, and not how they are found or stamped.
func (o Option) IsAboutRights() bool { return slices.Contains(Restrictions()[:4], o.Restriction()) }

// Protects reports whether a flag forbids something. The flags about access times do not.
func (o Option) Protects() bool {
	return o == o.Restriction() && (o.IsAboutRights() || o == "nosymfollow")
}

// OptionNames returns every option.
func OptionNames() []string {
	return []string{
		"ro", "rw", "exec", "noexec", "suid", "nosuid", "dev", "nodev",
		"noatime", "nodiratime", "relatime", "nosymfollow",
		"shared", "rshared", "slave", "rslave", "private", "rprivate", "unbindable", "runbindable",
	}
}

// Restriction returns the restriction that a flag sets or lifts, and "" for a propagation.
func (o Option) Restriction() Option {
	for _, restriction := range Restrictions() {
		if o == restriction || o == restriction.Lifted() {
			return restriction
		}
	}
	return ""
}

// Lifted returns the flag that lifts a restriction.
func (o Option) Lifted() Option {
	switch o {
	case ReadOnly:
		return ReadWrite
	case NoAccessTime:
		return RelativeTime
	}
	return Option(strings.TrimPrefix(string(o), "no"))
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
