package diff

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"
	"unicode"

	"github.com/fcos-prep/fcos-prep/internal/cli/build"
)

func (c *Change) identity() string { return fmt.Sprintf("%q %q %q", c.Item, c.Removed, c.Added) }

// addChange adds a change's nodes to the same change, if there is one.
func addChange(changes []*Change, byText map[string]*Change, change *Change) []*Change {
	known := byText[change.identity()]
	if known == nil {
		byText[change.identity()] = change
		return append(changes, change)
	}
	known.absorb(change)
	return changes
}

// joinByNodeName takes changes that differ only in their own node's name for one.
func joinByNodeName(changes []*Change) []*Change {
	general, count := make([]*Change, len(changes)), map[string]int{}
	for i, change := range changes {
		if len(change.Nodes) > 1 {
			continue
		}
		replace := func(lines ...string) []string {
			replaced := []string{}
			for _, line := range lines {
				replaced = append(replaced, build.WithoutNodeName(line, change.Nodes[0]))
			}
			return replaced
		}
		general[i] = &Change{
			replace(change.Item)[0], change.Nodes, replace(change.Removed...), replace(change.Added...),
			replace(change.before...), replace(change.after...),
		}
		count[general[i].identity()]++
	}
	joined, byText := []*Change{}, map[string]*Change{}
	for i, change := range changes {
		if general[i] != nil && count[general[i].identity()] > 1 {
			joined = addChange(joined, byText, general[i])
		} else {
			joined = append(joined, change)
		}
	}
	return joined
}

// absorb adds the nodes of another change, and keeps the lines around that both have.
func (c *Change) absorb(other *Change) {
	c.Nodes = slices.Compact(append(c.Nodes, other.Nodes...))
	for len(c.before) > 0 && !slices.Equal(c.before, other.before[max(len(other.before)-len(c.before), 0):]) {
		c.before = c.before[1:]
	}
	for len(c.after) > 0 && !slices.Equal(c.after, other.after[:min(len(other.after), len(c.after))]) {
		c.after = c.after[:len(c.after)-1]
	}
}

// varying stands for a word that differs between the nodes of a change, and that the change leaves alone.
const varying = "…"

var word = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(?s)[\pL\pN]+|.`) })

func wordsOf(line string) []string { return word().FindAllString(line, -1) }

// edit returns what a change does, without the words with digits that lie around it in each line.
// Those are the addresses, ids and interfaces that a template gives each node.
func (c *Change) edit() string {
	edit := []string{c.Item}
	for i, line := range c.Removed {
		was, is := wordsOf(line), wordsOf(c.Added[i])
		start, end, shorter := 0, 0, min(len(was), len(is))
		for start < shorter && was[start] == is[start] {
			start++
		}
		for start+end < shorter && was[len(was)-1-end] == is[len(is)-1-end] {
			end++
		}
		edit = append(edit, withoutDigits(was[:start]), strings.Join(was[start:len(was)-end], ""),
			strings.Join(is[start:len(is)-end], ""), withoutDigits(was[len(was)-end:]))
	}
	return fmt.Sprintf("%q", edit)
}

func withoutDigits(words []string) (text string) {
	for _, word := range words {
		if strings.ContainsFunc(word, unicode.IsDigit) {
			word = varying
		}
		text += word
	}
	return text
}

// joinByEdit takes the same edit of lines that differ between nodes for one change.
func joinByEdit(changes []*Change) []*Change {
	type group struct {
		*Change
		has map[string]bool
	}
	joined, groups := []*Change{}, map[string][]group{}
	for _, change := range changes {
		if len(change.Removed) != len(change.Added) {
			joined = append(joined, change)
			continue
		}
		edit := change.edit()
		// Two such edits on one node are two changes.
		i := slices.IndexFunc(groups[edit], func(g group) bool {
			return !slices.ContainsFunc(change.Nodes, func(node string) bool { return g.has[node] })
		})
		if i < 0 {
			i, joined = len(groups[edit]), append(joined, change)
			groups[edit] = append(groups[edit], group{change, map[string]bool{}})
		} else {
			known := groups[edit][i]
			known.absorb(change)
			blankDifferences(known.Removed, change.Removed)
			blankDifferences(known.Added, change.Added)
		}
		for _, node := range change.Nodes {
			groups[edit][i].has[node] = true
		}
	}
	for _, change := range joined {
		slices.Sort(change.Nodes)
	}
	return joined
}

// blankDifferences takes lines with as many words as the others.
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
