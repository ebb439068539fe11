package diff

import (
	"bytes"
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/aymanbagabas/go-udiff"

	"github.com/fcos-prep/fcos-prep/internal/cli/report"
	"github.com/fcos-prep/fcos-prep/pkg/diag"
)

// Fleet is how two fleets differ. Each list of nodes is sorted.
type Fleet struct {
	// Same says that each node gets what it got. Its bytes may still be other.
	Same    bool     `json:"same"`
	Added   []string `json:"added"`
	Removed []string `json:"removed"`
	Changed []string `json:"changed"`
	// Reencoded nodes get the same from other bytes, which replaces a machine no less.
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

	// before and after are the lines around it, as far as all its nodes have the same.
	before, after []string
}

// Fleets compares two fleets node by node. Without a result, the findings say what cannot be read.
func Fleets(older, newer Nodes, showSecrets bool) (*Fleet, []diag.Finding, error) {
	c := comparison{
		view: newView(showSecrets), differences: map[string][]difference{}, isTold: map[string]bool{},
		fleet: &Fleet{
			Added: []string{}, Removed: []string{}, Changed: []string{}, Reencoded: []string{}, Unchanged: []string{},
		},
	}
	both := maps.Clone(older)
	maps.Copy(both, newer)
	for _, node := range slices.Sorted(maps.Keys(both)) {
		c.view.secrets.KeepReadable(node)
		switch {
		case older[node] == nil:
			c.fleet.Added = append(c.fleet.Added, node)
		case newer[node] == nil:
			c.fleet.Removed = append(c.fleet.Removed, node)
		default:
			if err := c.node(node, older, newer); err != nil {
				return nil, nil, err
			}
		}
	}
	if len(c.findings) > 0 {
		return nil, c.findings, nil
	}
	c.learnFromOthers(both)
	c.fleet.Changes = c.changes()
	c.fleet.Same = len(c.fleet.Added)+len(c.fleet.Removed)+len(c.fleet.Changed) == 0
	return c.fleet, nil, nil
}

type comparison struct {
	fleet *Fleet
	view  *view
	// differences are those of each changed node. They are shown last, when the secrets of all nodes are known.
	differences map[string][]difference
	findings    []diag.Finding
	isTold      map[string]bool
}

func (c *comparison) node(name string, older, newer Nodes) error {
	was, oldErr := older[name]()
	is, newErr := newer[name]()
	if err := cmp.Or(oldErr, newErr); err != nil {
		return err
	}
	if len(was.output) > 0 && bytes.Equal(was.output, is.output) {
		c.fleet.Unchanged = append(c.fleet.Unchanged, name)
		return nil
	}
	before, oldErr := was.result()
	after, newErr := is.result()
	if err := cmp.Or(oldErr, newErr); err != nil {
		return err
	}
	if before.Failed || after.Failed {
		c.tellOnce(slices.Concat(before.Findings, after.Findings))
		return nil
	}
	differences, err := compare(before, after)
	if len(differences) == 0 {
		c.fleet.Reencoded = append(c.fleet.Reencoded, name)
		return err
	}
	c.fleet.Changed = append(c.fleet.Changed, name)
	c.differences[name] = differences
	c.view.learn(before)
	c.view.learn(after)
	return nil
}

// tellOnce keeps one of each finding, as a fault in a shared spec comes up for every node.
func (c *comparison) tellOnce(findings []diag.Finding) {
	for _, found := range findings {
		if !c.isTold[found.String()] {
			c.isTold[found.String()] = true
			c.findings = append(c.findings, found)
		}
	}
}

// learnFromOthers takes in the secrets of the nodes that have not changed: a server's private file may hold the
// token that a changed node uses in a command. An output that cannot be read is not compared, and so no fault here.
func (c *comparison) learnFromOthers(all Nodes) {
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

// changes returns each distinct change once, the widest first.
func (c *comparison) changes() []*Change {
	var changes []*Change
	byText := map[string]*Change{}
	for _, node := range c.fleet.Changed {
		for _, changed := range c.differences[node] {
			for _, change := range changesOf(c.view.show(changed)) {
				change.Nodes = []string{node}
				changes = addChange(changes, byText, c.view.unnumbered(change))
			}
		}
	}
	changes = joinByEdit(joinByNodeName(changes))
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

func changesOf(item, before, after string) (changes []*Change) {
	const context = 3
	edits := udiff.Lines(before, after)
	for i, edit := range edits {
		from, to := 0, len(before)
		if i > 0 {
			from = edits[i-1].End
		}
		if i+1 < len(edits) {
			to = edits[i+1].Start
		}
		above, below := linesOf(before[from:edit.Start]), linesOf(before[edit.End:to])
		changes = append(changes, &Change{
			Item: item, Removed: linesOf(before[edit.Start:edit.End]), Added: linesOf(edit.New),
			before: above[max(len(above)-context, 0):], after: below[:min(len(below), context)],
		})
	}
	return changes
}

// Text returns each change as a hunk, and then what becomes of the nodes. It is empty if no byte differs.
func (f *Fleet) Text() string {
	if f.Same && len(f.Reencoded) == 0 {
		return ""
	}
	var text strings.Builder
	for _, change := range f.Changes {
		fmt.Fprintf(&text, "@@ %s, on %s\n", report.Printable(change.Item), report.Nodes(change.Nodes))
		for _, part := range []struct {
			mark  string
			lines []string
		}{{" ", change.before}, {"-", change.Removed}, {"+", change.Added}, {" ", change.after}} {
			for _, line := range part.lines {
				text.WriteString(part.mark + line + "\n")
			}
		}
		text.WriteString("\n")
	}
	for _, group := range []struct {
		title string
		nodes []string
	}{
		{"changed", f.Changed}, {"the same in other bytes", f.Reencoded}, {"new", f.Added}, {"gone", f.Removed},
	} {
		if len(group.nodes) > 0 {
			fmt.Fprintf(&text, "%s: %s\n", group.title, report.Printable(strings.Join(group.nodes, ", ")))
		}
	}
	return text.String() + "unchanged: " + report.Plural(len(f.Unchanged), "node") + "\n"
}
