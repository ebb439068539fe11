package host

import (
	"slices"
	"strings"

	"github.com/fcos-prep/fcos-prep/internal/config/ignition"
)

// byOwnCommand is the excuse for what the config itself goes on to change.
const byOwnCommand = "the config's own commands may have done that"

// handWritten checks Butane's sections. No check shows the contents of a file, a hash, a key or a URL.
func (v *verifier) handWritten(table *mountTable) {
	config := v.Whole.Config
	for _, entry := range v.Whole.Entries {
		if !entry.Generated {
			v.declaredEntry(entry)
		}
	}
	v.units()
	for _, group := range config.Groups {
		if !group.Generated {
			v.declaredGroup(group)
		}
	}
	for i := range config.Users {
		if !config.Users[i].Generated {
			v.declaredUser(&config.Users[i])
		}
	}
	v.storage(config.Storage)
	v.handWrittenMounts(table)
	v.kernelArguments(config)
}

// LeftOut says what Verify cannot cover of a config, in a few words each.
func (w Wanted) LeftOut() []string {
	if w.Whole.Config.Partial {
		return []string{"the configs that the node fetched"}
	}
	return []string{}
}

func (v *verifier) kernelArguments(config *ignition.Config) {
	text, err := v.node.ReadFile("/proc/cmdline")
	booted := strings.Fields(text)
	// A config moves an argument to the end by removing it and adding it.
	checked := map[string]bool{}
	check := func(arguments []ignition.Text, expected string) {
		for _, argument := range arguments {
			for word := range strings.FieldsSeq(argument.Data) {
				if checked[word] {
					continue
				}
				checked[word] = true
				s := v.about("kernel argument "+word, argument.At).
					excusedIf(v.Whole.RunsOn([]string{"rpm-ostree", "ostree", "grubby"}, "kargs",
						"--update-kernel=ALL"), byOwnCommand)
				switch {
				case err != nil:
					s.failed(aspectArgument, expected, err)
				case slices.Contains(booted, word):
					s.equal(aspectArgument, expected, "present")
				default:
					s.equal(aspectArgument, expected, "absent")
				}
			}
		}
	}
	check(config.KernelArguments, "present")
	check(config.RemovedArguments, "absent")
}
