package host

import (
	"fmt"
	"path"
	"slices"
	"strings"
	"testing"

	"github.com/fcos-prep/fcos-prep/internal/dev/golden"
	"github.com/fcos-prep/fcos-prep/internal/input/load"
	"github.com/fcos-prep/fcos-prep/internal/pipeline"
)

// TestDecisions runs the cases of testdata, whose README gives their form.
func TestDecisions(t *testing.T) { golden.Cases(t, "testdata/*.txtar", decisions) }

func decisions(t *testing.T, given string) string {
	t.Helper()
	var yaml, description string
	var options ApplyOptions
	scope, asIgnition := OwnSections, false
	for line := range strings.Lines(given) {
		switch text, isSpec := strings.CutPrefix(line, "| "); {
		case isSpec:
			yaml += text
		case line == "prune\n":
			options.Prune = true
		case line == "whole\n":
			scope = WholeConfig
		case line == "all\n", line == "ignition\n":
			scope, asIgnition = WholeConfigAndDevices, line == "ignition\n"
		default:
			description += line
		}
	}
	result := loadText(t, yaml, scope)
	wanted, err := Want(newNode(t, "", Wanted{}), result.Plan, result.Machines[0], result.Tag)
	if err != nil {
		t.Fatal(err)
	}
	node := newNode(t, description, wanted)
	if wanted, err = Want(node, result.Plan, result.Machines[0], result.Tag); err != nil {
		t.Fatal(err)
	}
	if asIgnition {
		wanted = WantFinished(loadText(t, string(result.Ignition), scope).Machines[0])
	}
	text := "=> verify\n" + describeChecks(Verify(node, wanted, scope))
	if left := wanted.LeftOut(); len(left) > 0 {
		text += "left out: " + strings.Join(left, "; ") + "\n"
	}
	if scope != OwnSections {
		return text
	}
	return text + applyDecisions(t, node, wanted, options)
}

// applyDecisions returns what apply does, and checks that its dry run and its last checks agree with that.
func applyDecisions(t *testing.T, node *fakeNode, wanted Wanted, options ApplyOptions) string {
	t.Helper()
	options.Log = func(step Step) {
		node.log = append(node.log, map[bool]string{true: "note: "}[step.IsNote]+step.Text)
	}
	dry := options
	dry.DryRun = true
	checks, _ := Apply(node, wanted, dry)
	isOther := func(check Check) bool { return check.Aspect != aspectObstacle }
	if slices.ContainsFunc(checks, isOther) ||
		slices.ContainsFunc(node.log, func(line string) bool { return line[0] == ' ' || line[0] == '(' }) {
		t.Errorf("a dry run acts, or returns checks: %q, %v", node.log, checks)
	}

	node.log = nil
	checks, err := Apply(node, wanted, options)
	after, _ := Verify(node, wanted, OwnSections)
	isLacking := func(check Check) bool { return check.Status == Differs && !slices.Contains(checks, check) }
	isHeld := strings.Contains(strings.Join(node.log, ""), "is left as it is")
	if isHeld != AnyDiffers(checks, aspectObstacle) {
		t.Errorf("the notes %q do not go with the checks %v", node.log, checks)
	}
	if err == nil && slices.ContainsFunc(after, isLacking) {
		t.Errorf("apply ends with the checks %v, and verify gives %v", checks, after)
	}
	if err != nil {
		node.log = append(node.log, "error: "+err.Error())
	}
	return strings.Join(append([]string{"=> apply"}, node.log...), "\n") + "\n"
}

func loadText(t *testing.T, text string, scope Scope) *pipeline.Result {
	t.Helper()
	source := load.Source{Name: "spec.yaml", Reader: strings.NewReader(text)}
	result, err := pipeline.Run([]load.Source{source},
		pipeline.Options{OnNode: true, SkipBootChecks: scope != OwnSections})
	if err != nil || result.Failed {
		t.Fatalf("%v %v", err, result)
	}
	return result
}

// describeChecks counts the generated files that are in order, and lists all else.
func describeChecks(checks []Check, err error) string {
	if err != nil {
		return "error: " + err.Error() + "\n"
	}
	var text strings.Builder
	files := 0
	for _, check := range checks {
		switch {
		case check.Status == OK &&
			(check.Aspect == aspectInstalled || check.Aspect == aspectEnabled && path.IsAbs(check.Subject)):
			files++
		case check.Status == OK:
			fmt.Fprintf(&text, "ok %d: %s: %s: %s\n", check.Line, check.Subject, check.Aspect, check.Found)
		default:
			fmt.Fprintf(&text, "%s %d: %s: %s: expected %s; found %s\n",
				check.Status, check.Line, check.Subject, check.Aspect, check.Expected, check.Found)
		}
	}
	return text.String() + fmt.Sprintf("ok: %d checks of generated files\n", files)
}
