package diff

import (
	"fmt"
	"regexp"
	"sync"
)

// secrets numbers the values that must not be printed, so that a change of one still shows. Nil shows them.
type secrets map[string]int

func newSecrets(shown bool) secrets {
	if shown {
		return nil
	}
	return secrets{}
}

func (s secrets) name(secret string) string {
	if s == nil {
		return secret
	}
	if s[secret] == 0 {
		s[secret] = len(s) + 1
	}
	return fmt.Sprintf("<hidden value %d>", s[secret])
}

var numbered = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`<hidden value \d+>`) })

// unnumber makes the lines of a change alike for nodes that each have a secret of their own.
func (s secrets) unnumber(runs ...[]string) {
	for _, lines := range runs {
		for i := 0; i < len(lines) && s != nil; i++ {
			lines[i] = numbered().ReplaceAllString(lines[i], "<hidden value>")
		}
	}
}
