package expand

import (
	"testing"

	"github.com/fcos-prep/fcos-prep/internal/finding"
	"github.com/fcos-prep/fcos-prep/internal/input/variable"
	"github.com/fcos-prep/fcos-prep/internal/syntax/yamldoc"
)

// The shell's parser stops at a ${…} that it cannot read, and would then miss the rest of the script.
func TestAmbiguityIsFoundAfterAnyReference(t *testing.T) {
	for name, reference := range map[string]string{
		"a name":                          "${other}",
		"a name that starts with a digit": "${2fa}",
		"an item of a literal list":       `${["a"][0]}`,
	} {
		t.Run(name, func(t *testing.T) {
			given := map[string]string{"n": "1", "other": "a", "2fa": "a"}
			e := Expander{Vars: variable.New(variable.Sources{Given: given}), Findings: new(finding.List)}
			script := &yamldoc.Node{
				Kind: yamldoc.Scalar, Tag: yamldoc.String, Style: yamldoc.Literal,
				Value:    "#!/bin/bash\necho " + reference + "\nn=2\necho ${n}\n",
				Position: finding.Position{File: "spec", Line: 10, Column: 1},
			}
			e.text(script, "inline", "/usr/local/bin/script")
			found := e.Findings.Finish(nil, nil)
			if len(found) != 1 || found[0].Code != finding.AmbiguousVariable.Name {
				t.Errorf("got %v, want one ambiguous variable", found)
			}
		})
	}
}
