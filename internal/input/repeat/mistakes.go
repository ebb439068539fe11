package repeat

import (
	"slices"

	"github.com/fcos-prep/fcos-prep/internal/finding"
	"github.com/fcos-prep/fcos-prep/internal/syntax/yamldoc"
)

// ReportMisplaced refuses a for_each or when that is not a key of a list's item. Butane would only warn, and the node
// would get the section exactly once, whatever the key says.
func ReportMisplaced(key *yamldoc.Node, findings *finding.List) {
	findings.Add(finding.UnknownKey, key.Pos(), "%s works only on an item of a list", key.Value).
		Hint(`move it beside the item's other keys, such as path or name; for a whole file, write `+
			`include: [{path: FILE, %s: …}]`, key.Value)
}

// misspellings are what people write for the two keys, often from other tools.
var misspellings = map[string]string{
	"foreach": ForEachKey, "for-each": ForEachKey, "forEach": ForEachKey, "with_items": ForEachKey,
	"if": WhenKey, "When": WhenKey,
}

// misspeltKey returns the key of an item that is meant as for_each or when, or nil.
func misspeltKey(item *yamldoc.Node) *yamldoc.Node {
	for _, pair := range item.Pairs {
		if misspellings[pair.Key.Value] != "" {
			return pair.Key
		}
	}
	return nil
}

func reportMisspelt(key *yamldoc.Node, findings *finding.List) {
	findings.Add(finding.UnknownKey, key.Pos(), "there is no key %s", key.Describe()).
		Hint("did you mean %q?", misspellings[key.Value])
}

// standsForText reports whether an item, without its for_each and when, has no key but perhaps "value".
// Its author then wants to repeat a plain text, such as an SSH key or a kernel argument.
func standsForText(body *yamldoc.Node) bool {
	return !slices.ContainsFunc(body.Pairs, func(pair yamldoc.Pair) bool { return pair.Key.Value != "value" })
}

func reportStandsForText(item *yamldoc.Node, findings *finding.List) {
	findings.Add(finding.InvalidValue, item.Pos(), "for_each and when work only on an item that has keys of its own").
		Hint(`in a list of texts, write '${CONDITION ? "text" : null}' or '${[for x in LIST : "text ${x}"]}'`)
}
