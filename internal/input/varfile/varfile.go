// Package varfile reads the files of --var-file. Such a file may hold secrets under any name, so no finding about it
// has an excerpt, or quotes a key or a value.
package varfile

import (
	"strings"

	"github.com/fcos-prep/fcos-prep/internal/finding"
	"github.com/fcos-prep/fcos-prep/internal/input/load"
	"github.com/fcos-prep/fcos-prep/internal/input/variable"
	"github.com/fcos-prep/fcos-prep/internal/syntax/lazyregexp"
	"github.com/fcos-prep/fcos-prep/internal/syntax/yamldoc"
	"github.com/fcos-prep/fcos-prep/pkg/diag"
)

// Read returns the variables of a file by name, without those that are null. Each finding is an error.
func Read(source load.Source) (map[string]*yamldoc.Node, []diag.Finding) {
	var parserFindings, findings finding.List
	doc := source.Parse(yamldoc.ForWholeFile, &parserFindings)
	if doc.Root != nil {
		checkShape(doc, &findings)
	}
	if parserFindings.Len()+findings.Len() > 0 {
		if other := otherFormat(doc); other != nil {
			return nil, other
		}
		return nil, append(withoutQuotations(parserFindings.Finish(nil, nil)), findings.Finish(nil, nil)...)
	}
	values := map[string]*yamldoc.Node{}
	for _, pair := range doc.Root.Entries() {
		if !pair.Value.IsNull() {
			values[pair.Key.Value] = pair.Value
		}
	}
	return values, nil
}

func checkShape(doc *yamldoc.Document, findings *finding.List) {
	root := doc.Root
	switch {
	case strings.TrimSpace(doc.Text) == "":
		findings.Add(finding.Syntax, finding.Position{File: doc.Name}, "the file of variables is empty").
			Hint("if it is a pipe, the command that feeds it may have failed; write {} for no variables")
	case !root.IsNull() && root.Kind != yamldoc.Map:
		findings.Add(finding.InvalidValue, root.Pos(), "a file of variables must be a map of names to values").
			Hint("write one NAME: VALUE on each line, with a space after the colon")
	case len(doc.Further) > 0:
		findings.Add(finding.Syntax, doc.Further[0].Pos(), "a second YAML document starts here").
			Hint("remove the --- line, or give each document a file")
	case root.Get("sops", "mac") != nil:
		findings.Add(finding.InvalidValue, root.Pair("sops").Key.Pos(), "the file is still encrypted with sops").
			Hint("pipe the output of sops decrypt into --var-file /dev/stdin")
	default:
		for _, pair := range root.Entries() {
			if !variable.IsName(pair.Key.Value) {
				findings.Add(finding.InvalidValue, pair.Key.Pos(), "this key is not a variable name").
					Hint("use letters, digits and _-.")
			}
		}
	}
}

// assignment matches a line that starts with NAME=. Its group has the spaces before the =, which a shell does not take.
var assignment = lazyregexp.New(`(?m)^(?:export +)?[A-Za-z_][\w.-]*([ \t]*)=`)

// otherFormat returns the one finding for a faulty file that is in Terraform's or a shell's syntax, or else nil.
func otherFormat(doc *yamldoc.Document) []diag.Finding {
	match := assignment.FindStringSubmatchIndex(doc.Text)
	if match == nil {
		return nil
	}
	format := "a .env file"
	hint := "write NAME: VALUE; or keep the file, export its variables, and name each under secrets with env"
	if hasSpaces := match[3] > match[2]; hasSpaces || strings.HasSuffix(doc.Name, ".tfvars") {
		format = "a .tfvars file"
		hint = "write NAME: VALUE; a .tfvars.json file can be read as it is"
	}
	at := finding.Position{File: doc.Name, Line: 1 + strings.Count(doc.Text[:match[0]], "\n"), Column: 1}
	var findings finding.List
	findings.Add(finding.Syntax, at, "this line sets a variable with =, as %s does, but --var-file reads YAML or JSON",
		format).Hint("%s", hint)
	return findings.Finish(nil, nil)
}

// withoutQuotations rewords the parser's findings that quote the file. An unquoted password that starts with * is an
// alias, and a line of a key that has lost its indentation is a key.
func withoutQuotations(findings []diag.Finding) []diag.Finding {
	for i := range findings {
		found := &findings[i]
		switch {
		case found.Code != finding.Syntax.Name:
		case strings.HasSuffix(found.Message, " is repeated"):
			found.Message = "this key is repeated"
			found.Hint = "keep one"
		case strings.ContainsAny(found.Message, `"'*`), strings.HasPrefix(found.Message, "this is not valid YAML"):
			found.Message = "this is not valid YAML"
			found.Hint = "put a value in single quotes if it starts with a sign such as *, &, @ or %"
		}
	}
	return findings
}
