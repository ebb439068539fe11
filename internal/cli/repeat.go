package cli

import (
	"fmt"
	"slices"

	"github.com/spf13/pflag"
)

// lastWins are the flags with a value that a wrapper may set for the user, and that change nothing but the looks.
var lastWins = []string{"report", "color", "colour"}

// repeatable flags collect their values.
var repeatable = []string{"var", "allow", "node"}

// parseFlags parses a command line, and refuses a flag that takes one value and is given two. Either could be meant.
func parseFlags(set *pflag.FlagSet, args []string) error {
	given := map[string]string{}
	return set.ParseAll(args, func(flag *pflag.Flag, value string) error {
		takesOne := flag.Value.Type() != "bool" && !slices.Contains(repeatable, flag.Name)
		first, isRepeated := given[flag.Name]
		if takesOne && isRepeated && first != value && !slices.Contains(lastWins, flag.Name) {
			return fmt.Errorf("--%s takes one value, but is given both %q and %q: drop one", flag.Name, first, value)
		}
		given[flag.Name] = value
		if flag.Name != "var" {
			return set.Set(flag.Name, value)
		}
		// The error of set.Set would quote the value, which may be a secret.
		if err := flag.Value.Set(value); err != nil {
			return fmt.Errorf("--var: %w", err)
		}
		return nil
	})
}
