package facts

import (
	"regexp"
	"slices"
	"strings"
	"sync"
)

// IsPlaceholder reports whether a later step, such as envsubst or a template engine, may replace part of a text.
func IsPlaceholder(text string) bool {
	return strings.ContainsAny(text, "${<_@") && placeholderPattern().MatchString(text)
}

// placeholderPattern matches ${A}, $A, {{, {%, %{, <%, <some name>, __NAME__, @NAME@, and a whole text like MY_NAME.
var placeholderPattern = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`\$\{|\{\{|\{%|%\{|<%|\$[A-Za-z]|<[\w -]+>|__[A-Z]\w*__|@[A-Z_]+@|^[A-Z]+(_[A-Z]+)+$`)
})

// StartsWithPlaceholder reports whether the first bytes of a text open a placeholder, such as {{ or ${.
func StartsWithPlaceholder(text string) bool { return IsPlaceholder(text[:min(len(text), 3)]) }

// IsTemplate reports whether a text has the marks of a template engine. Unlike ${NAME}, no shell uses these.
func IsTemplate(text string) bool {
	return slices.ContainsFunc([]string{"{{", "{%", "%{", "$${"}, func(mark string) bool {
		return strings.Contains(text, mark)
	})
}
