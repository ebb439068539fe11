package spec

import (
	"iter"
	"strings"

	"github.com/fcos-prep/fcos-prep/internal/syntax/yamldoc"
)

// Reference is a ${name} in a text.
type Reference struct {
	// Name is empty for a ${ that starts none.
	Name string
	// Line counts from 1.
	Line int
}

// Pieces yields each run of literal text, with the reference that follows it. The last has none.
// As in Terraform's templates, $${ is a literal ${, and there may be spaces around a name.
func Pieces(text string) iter.Seq2[string, *Reference] {
	return func(yield func(string, *Reference) bool) {
		for line := 1; ; {
			before, after, found := strings.Cut(text, "${")
			line += strings.Count(before, "\n")
			var reference *Reference
			if literal, escaped := strings.CutSuffix(before, "$"); found && escaped {
				before = literal + "${"
			} else if found {
				reference = &Reference{Line: line}
				// Looking no further keeps a text of many ${ linear.
				const longestName = 1024
				if name, _, closed := strings.Cut(after[:min(len(after), longestName)], "}"); closed &&
					IsVariableName(strings.Trim(name, " ")) {
					reference.Name, after = strings.Trim(name, " "), after[len(name)+1:]
				}
			}
			if text = after; !yield(before, reference) || !found {
				return
			}
		}
	}
}

// References yields each ${name} in a text.
func References(text string) iter.Seq[Reference] {
	return func(yield func(Reference) bool) {
		for _, reference := range Pieces(text) {
			if reference != nil && reference.Name != "" && !yield(*reference) {
				return
			}
		}
	}
}

// WholeName returns the name of the variable that a scalar consists of, or "".
func WholeName(node *yamldoc.Node) string {
	rest, opens := strings.CutPrefix(node.Text(), "${")
	if name, closes := strings.CutSuffix(rest, "}"); opens && closes && IsVariableName(strings.Trim(name, " ")) {
		return strings.Trim(name, " ")
	}
	return ""
}
