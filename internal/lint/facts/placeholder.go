package facts

import (
	"regexp"
	"strings"
	"sync"
)

// IsPlaceholder reports whether a later step, such as envsubst or a template engine, may replace part of a text.
func IsPlaceholder(text string) bool {
	return strings.ContainsAny(text, "${<_@") && placeholderPattern().MatchString(text)
}

var placeholderPattern = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`\$\{|\{\{|\{%|%\{|<%|\$[A-Za-z]|<[\w -]+>|__[A-Z]\w*__|@[A-Z_]+@|^[A-Z]+(_[A-Z]+)+$`)
})
