package pipeline

import (
	"slices"

	"github.com/fcos-prep/fcos-prep/internal/config/ignition"
	"github.com/fcos-prep/fcos-prep/internal/finding"
	"github.com/fcos-prep/fcos-prep/internal/input/variable"
	"github.com/fcos-prep/fcos-prep/internal/lint"
	"github.com/fcos-prep/fcos-prep/pkg/diag"
)

// reportUnsetSecrets reports the secrets without a value, if anything in the config depends on one, and drops the
// findings that rest on their stand-ins. An unset secret is an error unless the caller uses no output.
func (r *run) reportUnsetSecrets() {
	secrets := r.files.Vars.Secrets()
	if !slices.ContainsFunc(secrets.Uses, func(use variable.SecretUse) bool { return use.IsStandIn }) {
		return
	}
	r.findings.Drop(r.restsOnStandIn(secrets))
	// With the findings about stand-ins gone, a run without an output and without an error was stopped by one.
	isStoppedByStandIn := r.result.Output == nil && !r.findings.HasErrorsSince(0)
	for _, unset := range secrets.Unset {
		draft := r.findings.Add(finding.SecretUnset, unset.At, "secret %q has no value: %s", unset.Name, unset.Cause)
		switch {
		case !r.SecretsMayBeUnset:
			draft.Hint("set it, or give the value in a --var-file; --check, explain and diff work without it")
		case isStoppedByStandIn:
			draft.Hint("the rest of the config depends on it, so set it to a value of the right form")
		default:
			draft.Hint("set it to check the parts of the config that use it too").AdviceIf(true)
		}
	}
}

// restsOnStandIn returns the test for a finding that the real value of a secret might not get. The test holds if
//   - the finding quotes a stand-in, or
//   - it is on the line of one of the UncertainItems, or about such an item as a whole. A fault in the item's path or
//     in the spec's text stays a fault with any value, and so does a fault on another line of the item's contents.
func (r *run) restsOnStandIn(secrets variable.Secrets) func(diag.Finding) bool {
	items := r.itemsOfInput()
	isUncertain := map[lineRange]bool{}
	isUncertainLine := map[diag.Position]bool{}
	for _, at := range secrets.UncertainItems {
		isUncertainLine[lineOf(at.InFile())] = true
		for _, item := range items.around(at) {
			isUncertain[item] = true
		}
	}
	pathCodes := lint.PathCodes()
	return func(found diag.Finding) bool {
		if variable.FirstStandIn(found.Message) != "" {
			return true
		}
		isAboutPath := slices.ContainsFunc(pathCodes, func(code finding.Code) bool { return code.Name == found.Code })
		if isAboutPath || isAboutSpecAsWritten(found) {
			return false
		}
		isInUncertainItem := isUncertain[items.around(finding.At(found.Position))[0]]
		return isUncertainLine[lineOf(found.Position)] || (isInUncertainItem && !isInsideContents(found.Position))
	}
}

// isAboutSpecAsWritten reports whether a finding is about a fault in the spec's text, which no secret's value mends.
func isAboutSpecAsWritten(found diag.Finding) bool {
	if found.Code == finding.Butane.Name {
		return found.Severity == diag.Error || finding.IsUnusedKey(found)
	}
	return slices.Contains([]diag.Code{
		finding.InvalidValue.Name, finding.UnknownKey.Name, finding.UndefinedVariable.Name, finding.Conflict.Name,
		finding.LimitExceeded.Name, finding.NotExpanded.Name,
	}, found.Code)
}

// isInsideContents reports whether a position is a line of a unit or a file, and not a key or a value of the spec.
// Only such a line has no column.
func isInsideContents(at diag.Position) bool { return at.Line > 0 && at.Column == 0 }

// LacksItems reports whether items are left out of the config because they depend on an unset secret.
func (r *Result) LacksItems() bool { return r.IsSpec() && r.run.files.Vars.Secrets().LacksItems }

// asFarAsKnown marks a config that lacks items, so that no check claims that something is missing on the node.
func (r *run) asFarAsKnown(config *ignition.Config) *ignition.Config {
	if !r.files.Vars.Secrets().LacksItems {
		return config
	}
	partial := *config
	partial.Partial = true
	return &partial
}
