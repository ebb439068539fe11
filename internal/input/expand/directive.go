package expand

import (
	"strings"

	"github.com/fcos-prep/fcos-prep/internal/finding"
	"github.com/fcos-prep/fcos-prep/internal/input/variable"
	"github.com/fcos-prep/fcos-prep/internal/syntax/lazyregexp"
	"github.com/fcos-prep/fcos-prep/internal/syntax/yamldoc"
)

var directive = lazyregexp.New(`%%\{|%\{~? *(if|for|else|endif|endfor)\b`)

// checkDirectives reports %{if}, %{for} and the escape %%{ in a literal part of a scalar. They mean something in
// Terraform's templates, from which a text may have come, but here they stay as text.
func (e *Expander) checkDirectives(node *yamldoc.Node, literal variable.Part) {
	e.checkJinja(node, literal)
	if !strings.Contains(literal.Text, "%{") {
		return
	}
	const mostFindings = 10
	for _, found := range directive.FindAllStringIndex(literal.Text, mostFindings) {
		start := found[0]
		at := node.LinePos(literal.Line + strings.Count(literal.Text[:start], "\n"))
		if strings.HasPrefix(literal.Text[start:], "%%") {
			e.Findings.Add(finding.NotExpanded, at, "%%%%{ stays as it is, where Terraform's templates make %%{ of it").
				Hint("write what the node is to get").AdviceIf(true)
		} else {
			e.Findings.Add(finding.InvalidValue, at, "this directive of Terraform's templates stays as text").
				Hint(`use when or for_each on a list item; in a text, write ${CONDITION ? "a" : "b"} ` +
					`or ${join("\n", [for x in LIST : "line ${x}"])}`).WarningIf(true)
		}
	}
}

var jinjaVariable = lazyregexp.New(`\{\{-? *(\w+) *(?:\||-?\}\})`)

// checkJinja reports the first {{ name }} of a variable in a literal part of a scalar. That is only advice, as programs
// on a node have templates of that form too.
func (e *Expander) checkJinja(node *yamldoc.Node, literal variable.Part) {
	if !strings.Contains(literal.Text, "{{") {
		return
	}
	for _, found := range jinjaVariable.FindAllStringSubmatchIndex(literal.Text, -1) {
		if name := literal.Text[found[2]:found[3]]; e.Vars.Has(name) {
			at := node.LinePos(literal.Line + strings.Count(literal.Text[:found[0]], "\n"))
			e.Findings.Add(finding.NotExpanded, at, "{{ %s }} reaches the node as it is written", name).
				Hint("write ${%s} to put the variable's value in", name).AdviceIf(true)
			return
		}
	}
}
