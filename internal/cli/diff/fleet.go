package diff

import (
	"bytes"
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/aymanbagabas/go-udiff"

	"github.com/fcos-prep/fcos-prep/internal/cli/build"
	"github.com/fcos-prep/fcos-prep/internal/cli/report"
	"github.com/fcos-prep/fcos-prep/pkg/diag"
)

// Fleet is how two fleets differ. Each list of nodes is sorted.
type Fleet struct {
	// Same says that no node is added, removed or changed. Nodes may still be reencoded.
	Same    bool     `json:"same"`
	Added   []string `json:"added"`
	Removed []string `json:"removed"`
	Changed []string `json:"changed"`
	// Reencoded nodes get the same items from different bytes. Terraform still replaces such a machine.
	Reencoded []string  `json:"reencoded"`
	Unchanged []string  `json:"unchanged"`
	Changes   []*Change `json:"changes"`
}

// Change is one run of lines that differs in one item, in the same way for each of its nodes.
type Change struct {
	Item    string   `json:"item"`
	Nodes   []string `json:"nodes"`
	Removed []string `json:"removed"`
	Added   []string `json:"added"`
	// Mark is for the whole item, which may have further changes.
	Mark

	// above and below are the lines of context, as far as all the nodes share them.
	above, below []string
}

// Fleets compares two fleets node by node. If only has any names, it compares just those nodes.
// If a config is refused, the Fleet is nil and the findings say why. Otherwise the findings name the unset secrets.
func Fleets(older, newer Nodes, only []string, showSecrets bool) (*Fleet, []diag.Finding, error) {
	c := comparison{
		view: newView(showSecrets), differences: map[string][]difference{},
		fleet: &Fleet{
			Added: []string{}, Removed: []string{}, Changed: []string{}, Reencoded: []string{}, Unchanged: []string{},
		},
	}
	both := maps.Clone(older)
	maps.Copy(both, newer)
	for _, node := range slices.Sorted(maps.Keys(both)) {
		c.view.secrets.KeepReadable(node)
		switch {
		case len(only) > 0 && !slices.Contains(only, node):
		case older[node] == nil:
			c.fleet.Added = append(c.fleet.Added, node)
		case newer[node] == nil:
			c.fleet.Removed = append(c.fleet.Removed, node)
		default:
			if err := c.compareNode(node, older, newer); err != nil {
				return nil, nil, err
			}
		}
	}
	if c.hasRefusal {
		return nil, c.findings.Findings(), nil
	}
	c.learnSecretsOfOthers(both)
	c.fleet.Changes = c.changes()
	c.fleet.Same = len(c.fleet.Added)+len(c.fleet.Removed)+len(c.fleet.Changed) == 0
	return c.fleet, c.findings.Findings(), nil
}

// comparison is the state of Fleets.
type comparison struct {
	fleet *Fleet
	view  *view
	// differences has the differences of each changed node. They become text last, when the secrets of all nodes are
	// known.
	differences map[string][]difference
	// findings are about the configs that are refused, and about unset secrets.
	findings   build.Collection
	hasRefusal bool
	// compared is how many nodes have had their turn.
	compared int
}

// compareNode files a node that both fleets have as unchanged, reencoded or changed.
func (c *comparison) compareNode(name string, older, newer Nodes) error {
	oldConfig, oldErr := older[name]()
	newConfig, newErr := newer[name]()
	if err := cmp.Or(oldErr, newErr); err != nil {
		return err
	}
	c.compared++
	c.findings.Add(c.compared, name, OfBothSides(oldConfig.unsetSecrets, newConfig.unsetSecrets))
	if len(oldConfig.output) > 0 && bytes.Equal(oldConfig.output, newConfig.output) {
		c.fleet.Unchanged = append(c.fleet.Unchanged, name)
		return nil
	}
	before, oldErr := oldConfig.result()
	after, newErr := newConfig.result()
	if err := cmp.Or(oldErr, newErr); err != nil {
		return err
	}
	if before.Failed || after.Failed {
		c.hasRefusal = true
		c.findings.Add(c.compared, name, OfBothSides(before.Findings, after.Findings))
		return nil
	}
	differences, err := compare(before, after)
	if len(differences) == 0 {
		c.fleet.Reencoded = append(c.fleet.Reencoded, name)
		return err
	}
	c.fleet.Changed = append(c.fleet.Changed, name)
	markAll(differences, before, after)
	c.differences[name] = differences
	c.view.learnSecrets(before)
	c.view.learnSecrets(after)
	c.view.learnOtherValues(differences)
	return nil
}

// learnSecretsOfOthers gives the view the secrets of the nodes that have not changed. A server's private file may
// hold the token that a changed node uses in a command. These nodes are not compared, so an output that cannot be
// read is no error here.
func (c *comparison) learnSecretsOfOthers(all Nodes) {
	if len(c.differences) == 0 || c.view.showsSecrets {
		return
	}
	for name, read := range all {
		if c.differences[name] != nil {
			continue
		}
		if config, err := read(); err == nil {
			c.view.secrets.AddOutput(config.output)
		}
	}
}

// changes returns each distinct change once. The change with the most nodes comes first.
func (c *comparison) changes() []*Change {
	distinct := newChangeList()
	for _, node := range c.fleet.Changed {
		for _, changed := range c.differences[node] {
			for _, change := range changesOf(c.view.show(changed)) {
				change.Nodes = []string{node}
				change.Mark = changed.mark
				c.view.dropNumbers(change)
				distinct.add(change)
			}
		}
	}
	changes := joinByEdit(joinByNodeName(distinct.changes))
	slices.SortStableFunc(changes, func(a, b *Change) int {
		return cmp.Or(len(b.Nodes)-len(a.Nodes), strings.Compare(a.Item, b.Item))
	})
	return changes
}

func linesOf(text string) []string {
	lines := []string{}
	for line := range strings.Lines(text) {
		lines = append(lines, strings.TrimSuffix(line, "\n"))
	}
	return lines
}

// changesOf returns a change for each run of lines that differs. The context of a change ends at the next change.
func changesOf(item, before, after string) (changes []*Change) {
	const contextLines = 3
	edits := udiff.Lines(before, after)
	for i, edit := range edits {
		previousEnd := 0
		if i > 0 {
			previousEnd = edits[i-1].End
		}
		nextStart := len(before)
		if i+1 < len(edits) {
			nextStart = edits[i+1].Start
		}
		changes = append(changes, &Change{
			Item:    item,
			Removed: linesOf(before[edit.Start:edit.End]),
			Added:   linesOf(edit.New),
			above:   lastLines(linesOf(before[previousEnd:edit.Start]), contextLines),
			below:   firstLines(linesOf(before[edit.End:nextStart]), contextLines),
		})
	}
	return changes
}

func firstLines(lines []string, count int) []string { return lines[:min(len(lines), count)] }

func lastLines(lines []string, count int) []string { return lines[max(len(lines)-count, 0):] }

// Text returns each change as a hunk, and then what becomes of the nodes. It is empty if no byte differs.
func (f *Fleet) Text() string {
	if f.Same && len(f.Reencoded) == 0 {
		return ""
	}
	var text strings.Builder
	writeLines := func(mark string, lines []string) {
		for _, line := range lines {
			text.WriteString(mark + line + "\n")
		}
	}
	for _, change := range f.Changes {
		text.WriteString(change.line(change.Item))
		fmt.Fprintf(&text, "@@ %s, on %s\n", report.Printable(change.Item), report.Nodes(change.Nodes))
		writeLines(" ", change.above)
		writeLines("-", change.Removed)
		writeLines("+", change.Added)
		writeLines(" ", change.below)
		text.WriteString("\n")
	}
	writeNodes := func(title string, nodes []string) {
		if len(nodes) > 0 {
			fmt.Fprintf(&text, "%s: %s\n", title, report.Printable(strings.Join(nodes, ", ")))
		}
	}
	writeNodes("changed", f.Changed)
	writeNodes("the same in other bytes", f.Reencoded)
	writeNodes("new", f.Added)
	writeNodes("gone", f.Removed)
	return text.String() + "unchanged: " + report.Plural(len(f.Unchanged), "node") + "\n"
}
