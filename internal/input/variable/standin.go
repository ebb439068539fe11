package variable

import (
	"fmt"
	"hash/fnv"
	"strings"

	"github.com/fcos-prep/fcos-prep/internal/finding"
	"github.com/fcos-prep/fcos-prep/internal/syntax/lazyregexp"
)

// standIn returns the text for a value that is not known. The checks take it for a placeholder, and so do not judge
// it. Different expressions get different texts, because Ignition refuses an SSH key or a name that is repeated.
func standIn(source string, at finding.Position) string {
	hash := fnv.New32a()
	_, _ = hash.Write([]byte(source))
	differsByCopy := strings.Contains(source, eachName)
	for inside := at.Copy; inside != nil && differsByCopy; inside = inside.ForEach.Copy {
		_, _ = hash.Write([]byte(inside.Label))
	}
	return fmt.Sprintf("__SECRET_%08X__", hash.Sum32())
}

var standInPattern = lazyregexp.New(`(?i)__SECRET_[0-9A-F]{8}__`)

// FirstStandIn returns the first stand-in for an unset secret in a text, or "". A check may have changed its case.
func FirstStandIn(text string) string {
	if !strings.Contains(text, "__") {
		return ""
	}
	return standInPattern.FindString(text)
}

// EndsInStandIn reports whether the end of a text is the stand-in for an unset secret.
func EndsInStandIn(text string) bool {
	found := standInPattern.FindAllString(text, -1)
	return len(found) > 0 && strings.HasSuffix(text, found[len(found)-1])
}

// HasStandIn reports whether an expanded text depends on an unset secret.
func (v *Vars) HasStandIn(text string) bool {
	return len(v.secrets.Unset) > 0 && FirstStandIn(text) != ""
}
