package diff

import (
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/fcos-prep/fcos-prep/internal/cli/build"
	"github.com/fcos-prep/fcos-prep/internal/syntax/lazyregexp"
)

// The changes of different nodes are joined in three steps, so that a fleet's diff shows each change once. A
// changeList joins equal changes, joinByNodeName the changes that differ only in the name of their node, and
// joinByEdit the changes that make the same edit to slightly different lines.

// identity is equal for two changes that remove and add the same lines in the same item, with the same mark.
func (c *Change) identity() string {
	return fmt.Sprintf("%q %q %q %q", c.Item, c.Mark, c.Removed, c.Added)
}

// absorb adds the nodes of another change, and keeps only the context that both changes have.
func (c *Change) absorb(other *Change) {
	c.Nodes = slices.Compact(append(c.Nodes, other.Nodes...))
	for !slices.Equal(c.above, lastLines(other.above, len(c.above))) {
		c.above = c.above[1:]
	}
	for !slices.Equal(c.below, firstLines(other.below, len(c.below))) {
		c.below = c.below[:len(c.below)-1]
	}
}

// changeList collects changes in order, and joins equal changes.
type changeList struct {
	changes    []*Change
	byIdentity map[string]*Change
}

func newChangeList() *changeList { return &changeList{byIdentity: map[string]*Change{}} }

func (l *changeList) add(change *Change) {
	identity := change.identity()
	if known := l.byIdentity[identity]; known != nil {
		known.absorb(change)
		return
	}
	l.byIdentity[identity] = change
	l.changes = append(l.changes, change)
}

// joinByNodeName joins the changes that differ only in the name of their own node. "host=a" on node a and "host=b"
// on node b become "host=${node}" on both nodes. A change that joins no other change keeps its node's name.
func joinByNodeName(changes []*Change) []*Change {
	// nameless has the changes of single nodes without the node's name, at the same index.
	nameless := make([]*Change, len(changes))
	count := map[string]int{}
	for i, change := range changes {
		if len(change.Nodes) == 1 {
			nameless[i] = change.withoutNodeName()
			count[nameless[i].identity()]++
		}
	}
	joined := newChangeList()
	for i, change := range changes {
		if nameless[i] != nil && count[nameless[i].identity()] > 1 {
			joined.add(nameless[i])
		} else {
			joined.changes = append(joined.changes, change)
		}
	}
	return joined.changes
}

// withoutNodeName returns a copy of a single node's change, with ${node} in place of the node's name.
func (c *Change) withoutNodeName() *Change {
	node := c.Nodes[0]
	replace := func(lines []string) []string {
		replaced := make([]string, len(lines))
		for i, line := range lines {
			replaced[i] = build.WithoutNodeName(line, node)
		}
		return replaced
	}
	return &Change{
		Item:    build.WithoutNodeName(c.Item, node),
		Nodes:   c.Nodes,
		Mark:    c.Mark,
		Removed: replace(c.Removed),
		Added:   replace(c.Added),
		above:   replace(c.above),
		below:   replace(c.below),
	}
}

// joinByEdit joins the changes that make the same edit to lines that differ between nodes.
//
//	node a: "eth0 mtu 1500" becomes "eth0 mtu 9000"
//	node b: "eth1 mtu 1500" becomes "eth1 mtu 9000"
//	joined: "… mtu 1500" becomes "… mtu 9000"
//
// Only a change that replaces lines one for one is joined. Two such edits on the same node stay two changes.
func joinByEdit(changes []*Change) []*Change {
	joined := []*Change{}
	groups := map[string][]editGroup{}
	for _, change := range changes {
		if len(change.Removed) != len(change.Added) {
			joined = append(joined, change)
			continue
		}
		edit := change.edit()
		i := slices.IndexFunc(groups[edit], func(g editGroup) bool { return !g.hasAnyOf(change.Nodes) })
		if i >= 0 {
			groups[edit][i].add(change)
			continue
		}
		groups[edit] = append(groups[edit], newEditGroup(change))
		joined = append(joined, change)
	}
	for _, change := range joined {
		slices.Sort(change.Nodes)
	}
	return joined
}

// editGroup is a change that takes in the changes of other nodes with the same edit.
type editGroup struct {
	change  *Change
	hasNode map[string]bool
}

func newEditGroup(first *Change) editGroup {
	g := editGroup{change: first, hasNode: map[string]bool{}}
	g.noteNodes(first.Nodes)
	return g
}

func (g editGroup) add(other *Change) {
	g.change.absorb(other)
	blankDifferences(g.change.Removed, other.Removed)
	blankDifferences(g.change.Added, other.Added)
	g.noteNodes(other.Nodes)
}

func (g editGroup) noteNodes(nodes []string) {
	for _, node := range nodes {
		g.hasNode[node] = true
	}
}

func (g editGroup) hasAnyOf(nodes []string) bool {
	return slices.ContainsFunc(nodes, func(node string) bool { return g.hasNode[node] })
}

// varying stands for a word that differs between the nodes of a change, and that the change leaves alone.
const varying = "…"

var wordPattern = lazyregexp.New(`(?s)[\pL\pN]+|.`)

// wordsOf splits a line into runs of letters and digits, and single other characters. It drops nothing.
func wordsOf(line string) []string { return wordPattern.FindAllString(line, -1) }

// edit returns a key that is equal for changes that make the same edit.
//
// Each removed line and its added line are split into a shared start, the parts that differ, and a shared end. In
// the start and the end, words with digits do not count: they are the addresses, ids and interfaces that a template
// gives each node.
func (c *Change) edit() string {
	parts := []string{c.Item, string(c.Effect), c.Reason}
	for i, line := range c.Removed {
		removed := wordsOf(line)
		added := wordsOf(c.Added[i])
		atStart, atEnd := countSharedWords(removed, added)
		parts = append(parts,
			blankWordsWithDigits(removed[:atStart]),
			strings.Join(removed[atStart:len(removed)-atEnd], ""),
			strings.Join(added[atStart:len(added)-atEnd], ""),
			blankWordsWithDigits(removed[len(removed)-atEnd:]))
	}
	return fmt.Sprintf("%q", parts)
}

// countSharedWords returns how many words two lines share at their start, and how many more at their end.
func countSharedWords(a, b []string) (atStart, atEnd int) {
	shorter := min(len(a), len(b))
	for atStart < shorter && a[atStart] == b[atStart] {
		atStart++
	}
	for atStart+atEnd < shorter && a[len(a)-1-atEnd] == b[len(b)-1-atEnd] {
		atEnd++
	}
	return atStart, atEnd
}

func blankWordsWithDigits(words []string) (text string) {
	for _, word := range words {
		if strings.ContainsFunc(word, unicode.IsDigit) {
			word = varying
		}
		text += word
	}
	return text
}

// blankDifferences replaces each word of lines that differs from the word at its place in others. Each line must
// have as many words as its counterpart.
func blankDifferences(lines, others []string) {
	for i, line := range lines {
		words := wordsOf(line)
		for j, other := range wordsOf(others[i]) {
			if words[j] != other {
				words[j] = varying
			}
		}
		lines[i] = strings.Join(words, "")
	}
}
