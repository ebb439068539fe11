package expand

import (
	"errors"
	"regexp"
	"strings"
	"sync"

	"github.com/fcos-prep/fcos-prep/internal/finding"
	"github.com/fcos-prep/fcos-prep/internal/input/spec"
	"github.com/fcos-prep/fcos-prep/internal/syntax/shell"
	"github.com/fcos-prep/fcos-prep/internal/syntax/systemd"
	"github.com/fcos-prep/fcos-prep/internal/syntax/yamldoc"
	"github.com/fcos-prep/fcos-prep/pkg/diag"
)

// text returns a scalar with its variables replaced, and whether all of them could be.
// file is the path on the node if the scalar is a file's contents, and else empty.
func (e *Expander) text(template *yamldoc.Node, file string) (*yamldoc.Node, bool) {
	findingsBefore, usesBefore := e.Findings.Len(), len(e.Uses)
	parts, ok := e.Vars.Parts(template, e.Findings)
	var unit *systemd.Writer
	if file != "" {
		if dialect, isUnit := systemd.DialectOfFile(file, template.Value+textOf(parts)); isUnit {
			unit = dialect.NewWriter()
			e.checkUnitsOwnNames(template, dialect)
		} else if shell.IsScript(file, textOf(parts)) {
			e.checkScriptsOwnNames(template)
		}
	}
	var text strings.Builder
	var lines lineMap
	for i, part := range parts {
		written := part.Text
		switch {
		case part.Reference != nil:
			at := template.LinePos(part.Reference.Line)
			if unit != nil {
				written = e.writeValue(unit, part, startOf(parts[i+1:], ""), at)
			}
			e.Uses = append(e.Uses, Use{At: at, Name: part.Reference.Name, Value: part.Text, Written: written})
			lines.repeat(part.Reference.Line, strings.Count(written, "\n"))
		case unit != nil:
			unit.WriteText(written)
		}
		text.WriteString(written)
	}
	// A text that is refused gets no value.
	if e.Findings.HasErrors(findingsBefore) {
		e.Uses = e.Uses[:usesBefore]
	}
	expanded := *template
	expanded.Value = text.String()
	expanded.Tag = yamldoc.String
	expanded.Expansion = &yamldoc.Expansion{Lines: lines.upTo(strings.Count(template.Value, "\n") + 1)}
	return &expanded, ok
}

func textOf(parts []spec.Part) string {
	var text strings.Builder
	for _, part := range parts {
		text.WriteString(part.Text)
	}
	return text.String()
}

// startOf returns the start of the text that follows a value: first the parts, then rest.
// The unit's writer needs only that start to see how the value must end.
func startOf(parts []spec.Part, rest string) string {
	const enough = 64
	start := ""
	for _, part := range parts[:min(len(parts), enough)] {
		if start += part.Text[:min(len(part.Text), enough)]; len(start) >= enough {
			return start
		}
	}
	return start + rest
}

// writeValue puts a variable's value into a unit, and returns it as it was written there.
func (e *Expander) writeValue(unit *systemd.Writer, value spec.Part, following string, at diag.Position) string {
	name := value.Reference.Name
	// A variable that stands for whole lines is a template too: the values in its lines are escaped.
	if definition := e.Vars.Definition(name); unit.IsBetweenSettings() && strings.Contains(definition.Text(), "${") &&
		strings.Contains(value.Text, "=") {
		var written strings.Builder
		parts, _ := e.Vars.Parts(definition, e.Findings)
		for i, part := range parts {
			if part.Reference == nil {
				unit.WriteText(part.Text)
				written.WriteString(part.Text)
			} else {
				written.WriteString(e.writeValue(unit, part, startOf(parts[i+1:], following), at))
			}
		}
		return written.String()
	}
	written, err := unit.WriteValue(value.Text, following)
	if err == nil {
		return written
	}
	hint := "change the value, or put it into a file that the program reads"
	if errors.Is(err, systemd.ErrLineBreakInWords) {
		hint = "put the variable in quotes to make one word of it; for whole settings, give it a line of its own"
	} else if errors.Is(err, systemd.ErrLineBreak) {
		hint = "remove the line break; for whole settings, give the variable a line of its own"
	}
	e.Findings.Add(finding.InvalidValue, at, "the value of ${%s} cannot be written here: %v", name, err).
		Hint("%s", hint)
	return ""
}

// lineMap gives the template's line for each line of an expanded text. It stays empty while the two are the same.
type lineMap struct {
	lines []int
	// done is the last line of the template that it has.
	done int
}

// repeat notes that a value adds lines to one of the template.
func (m *lineMap) repeat(line, added int) {
	if added == 0 {
		return
	}
	for m.done < line {
		m.done++
		m.lines = append(m.lines, m.done)
	}
	for range added {
		m.lines = append(m.lines, line)
	}
}

// upTo returns the lines for a template with that last line, or nil if no value added any.
func (m *lineMap) upTo(last int) []int {
	for m.lines != nil && m.done < last {
		m.done++
		m.lines = append(m.lines, m.done)
	}
	return m.lines
}

var directive = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`%%\{|%\{~? *(if|for|else|endif|endfor)\b`)
})

// checkDirectives is for templates that come from Terraform, which gives a meaning to %{ too.
func (e *Expander) checkDirectives(node *yamldoc.Node) {
	if !strings.Contains(node.Value, "%{") {
		return
	}
	for _, found := range directive().FindAllStringIndex(node.Value, 10) {
		at := node.LinePos(1 + strings.Count(node.Value[:found[0]], "\n"))
		if node.Value[found[0]+1] == '%' {
			e.Findings.Add(finding.NotExpanded, at, "%%%%{ stays as it is, where Terraform's templates make %%{ of it").
				Hint("write what the node is to get").AdviceIf(true)
		} else {
			e.Findings.Add(finding.InvalidValue, at,
				"there are no conditions or loops, so this directive stays as text").
				Hint("put what differs into a spec that only some nodes get, or into a variable").WarningIf(true)
		}
	}
}
