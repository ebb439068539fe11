package expand

import (
	"errors"
	"strings"

	"github.com/fcos-prep/fcos-prep/internal/finding"
	"github.com/fcos-prep/fcos-prep/internal/input/variable"
	"github.com/fcos-prep/fcos-prep/internal/syntax/systemd"
	"github.com/fcos-prep/fcos-prep/internal/syntax/yamldoc"
)

// startOf returns the start of the text that follows a value: first the parts, then rest.
// The unit's writer needs only that start to see how the value must end.
func startOf(parts []variable.Part, rest string) string {
	const enough = 64
	start := ""
	for _, part := range parts[:min(len(parts), enough)] {
		start += part.Text[:min(len(part.Text), enough)]
		if len(start) >= enough {
			return start
		}
	}
	return start + rest
}

// writeValue puts a variable's value into a unit, and returns it as it was written there.
// following is the start of the text after the value.
//
// A value is usually escaped as a whole. There are two exceptions, in which the text that the spec's author wrote is
// systemd's syntax, and only the values inside it are escaped:
//
//   - whole settings on a line of their own, such as "Environment=A=${a}";
//   - words of a command that an expression has built, such as "--name=${name} -v".
func (e *Expander) writeValue(unit *systemd.Writer, value variable.Part, following string, at finding.Position) string {
	var parts []variable.Part
	isTraced := true
	if isWholeSettings := unit.IsBetweenSettings() && strings.Contains(value.Text, "="); isWholeSettings {
		if parts, isTraced = e.Vars.PartsOfSettings(value); !isTraced {
			e.Findings.Add(finding.InvalidValue, at,
				"a value in these lines needs escaping, but a function has changed it, or it is a map's key").
				Hint("compute the changed value under vars, and put that variable in here")
		}
	} else if unit.IsListOfWords(value.Text, following) {
		if parts, isTraced = e.Vars.PartsOfWords(value); !isTraced {
			e.Findings.Add(finding.InvalidValue, at, "a value in these words has a space, which would divide it").
				Hint(`give a list in place of a text, as in ${[for x in LIST : "--flag=${x}"]}: each item is one word`)
		}
	}
	switch {
	case !isTraced:
		return ""
	case parts != nil:
		return e.writeParts(unit, parts, following, at)
	}
	return e.writeEscaped(unit, value, following, at)
}

// writeEscaped is writeValue for a value that is all of one piece.
func (e *Expander) writeEscaped(
	unit *systemd.Writer, value variable.Part, following string, at finding.Position,
) string {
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
	e.Findings.Add(finding.InvalidValue, at, "the value of ${%s} cannot be written here: %v",
		yamldoc.Abbreviate(value.Reference.Source), err).
		Hint("%s", hint)
	return ""
}

// writeParts is writeValue for a value that has more values in it, such as "Environment=A=${a}". Its own text goes in
// as it is, and the inner values are escaped.
func (e *Expander) writeParts(
	unit *systemd.Writer, parts []variable.Part, following string, at finding.Position,
) string {
	var written strings.Builder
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
