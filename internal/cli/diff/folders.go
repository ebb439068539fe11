package diff

import (
	"bytes"
	"cmp"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/aymanbagabas/go-udiff"

	"github.com/fcos-prep/fcos-prep/internal/cli/build"
	"github.com/fcos-prep/fcos-prep/internal/cli/report"
	"github.com/fcos-prep/fcos-prep/internal/input/load"
	"github.com/fcos-prep/fcos-prep/internal/pipeline"
	"github.com/fcos-prep/fcos-prep/pkg/diag"
)

// Fleet is how two folders of outputs differ. Each list of nodes is sorted.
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

// Folders compares the outputs that two builds wrote. Without a fleet, the findings say what cannot be read.
func Folders(older, newer string, options pipeline.Options, showSecrets bool) (*Fleet, []diag.Finding, error) {
	before, err := build.Outputs(older)
	if err != nil {
		return nil, nil, err
	}
	after, err := build.Outputs(newer)
	if err != nil {
		return nil, nil, err
	}
	if len(before)+len(after) == 0 {
		return nil, nil, fmt.Errorf("neither %s nor %s holds a .ign file: compare folders that build wrote", older,
			newer)
	}
	c := comparison{hidden: newSecrets(showSecrets), options: options, byText: map[string]*Change{}, fleet: &Fleet{
		Added: []string{}, Removed: []string{}, Changed: []string{}, Reencoded: []string{}, Unchanged: []string{},
	}}
	for _, node := range slices.Compact(slices.Sorted(slices.Values(slices.Concat(before, after)))) {
		_, wasThere := slices.BinarySearch(before, node)
		switch _, isThere := slices.BinarySearch(after, node); {
		case !wasThere:
			c.fleet.Added = append(c.fleet.Added, node)
		case !isThere:
			c.fleet.Removed = append(c.fleet.Removed, node)
		default:
			if err := c.node(node, filepath.Join(older, node+build.Suffix),
				filepath.Join(newer, node+build.Suffix)); err != nil {
				return nil, nil, err
			}
		}
	}
	if len(c.findings) > 0 {
		return nil, c.findings, nil
	}
	c.fleet.Changes = joinByEdit(joinByNodeName(c.changes))
	slices.SortStableFunc(c.fleet.Changes, func(a, b *Change) int {
		return cmp.Or(len(b.Nodes)-len(a.Nodes), strings.Compare(a.Item, b.Item))
	})
	c.fleet.Same = len(c.fleet.Added)+len(c.fleet.Removed)+len(c.fleet.Changed) == 0
	return c.fleet, nil, nil
}

type comparison struct {
	fleet    *Fleet
	hidden   secrets
	options  pipeline.Options
	findings []diag.Finding
	changes  []*Change
	byText   map[string]*Change
}

func (c *comparison) node(name string, files ...string) error {
	var texts [2][]byte
	for i, file := range files {
		var err error
		if texts[i], err = (load.Source{Name: file}).Read(); err != nil {
			return fmt.Errorf("cannot read %s: %w", file, err)
		}
	}
	if bytes.Equal(texts[0], texts[1]) {
		c.fleet.Unchanged = append(c.fleet.Unchanged, name)
		return nil
	}
	var sides [2]*pipeline.Result
	for i, file := range files {
		var err error
		if sides[i], err = pipeline.Run([]load.Source{{Name: file, Reader: bytes.NewReader(texts[i])}},
			c.options); err != nil {
			return err
		} else if sides[i].Failed {
			c.findings = append(c.findings, sides[i].Findings...)
			return nil
		}
	}
	before, after, err := describeBoth(sides[0], sides[1], c.hidden)
	if maps.Equal(before, after) {
		c.fleet.Reencoded = append(c.fleet.Reencoded, name)
		return err
	}
	c.fleet.Changed = append(c.fleet.Changed, name)
	for _, item := range itemsOf(before, after) {
		for _, change := range changesOf(item, before[item], after[item]) {
			change.Nodes = []string{name}
			c.hidden.unnumber(change.Removed, change.Added, change.before, change.after)
			c.changes = addChange(c.changes, c.byText, change)
		}
	}
	return err
}

func linesOf(text string) []string {
	lines := []string{}
	for line := range strings.Lines(text) {
		lines = append(lines, strings.TrimSuffix(line, "\n"))
	}
	return lines
}

func changesOf(item, before, after string) (changes []*Change) {
	if before == after {
		return nil
	}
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
