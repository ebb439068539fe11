package build

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode"

	"github.com/fcos-prep/fcos-prep/internal/finding"
	"github.com/fcos-prep/fcos-prep/internal/input/load"
	"github.com/fcos-prep/fcos-prep/pkg/diag"
)

// Collection keeps each finding of several configs once, however many of them have it. The zero value is empty.
type Collection struct {
	byText map[string]*sharedFinding
	// nodes has the name of each config's node, by the config's index.
	nodes map[int]string
	// realPaths remembers each file's path without symlinks, as two configs may name one file differently.
	realPaths map[string]string
}

// sharedFinding is a finding as the first of its configs has it.
type sharedFinding struct {
	diag.Finding
	firstConfig int
	// rank is the finding's index among those of firstConfig.
	rank    int
	configs []int
	// files has the finding's file as each of those configs names it.
	files []string
	// messagesDiffer says that another config has this fault in other words.
	messagesDiffer bool
}

// Add adds the findings of one config. Configs may come in any order, and index gives their order in the result.
// node is empty for a config that is not of an inventory.
func (c *Collection) Add(index int, node string, findings []diag.Finding) {
	if len(findings) == 0 {
		return
	}
	if c.byText == nil {
		*c = Collection{byText: map[string]*sharedFinding{}, nodes: map[int]string{}, realPaths: map[string]string{}}
	}
	c.nodes[index] = node
	for rank, found := range findings {
		text := c.commonText(found, node)
		known := c.byText[text]
		if known == nil {
			known = &sharedFinding{Finding: found, firstConfig: index, rank: rank}
			c.byText[text] = known
		}
		known.messagesDiffer = known.messagesDiffer || known.Message != found.Message
		if index < known.firstConfig {
			known.Finding = found
			known.firstConfig = index
			known.rank = rank
		}
		known.configs = append(known.configs, index)
		known.files = append(known.files, found.File)
	}
}

// commonText returns a text that is the same for all configs that have the same fault.
func (c *Collection) commonText(found diag.Finding, node string) string {
	// This advice has no line, so nothing but its code is common to several specs.
	if found.Code == finding.NoLogin.Name {
		return string(found.Code)
	}
	if c.realPaths[found.File] == "" {
		c.realPaths[found.File] = load.RealPath(found.File)
	}
	found.File = c.realPaths[found.File]
	tellsOfNodeName := func(note diag.Note) bool {
		return strings.HasPrefix(note.Message, "${") && strings.Contains(note.Message, node)
	}
	switch {
	case node == "":
	case mayNameFileOfNode(found):
		found.Message = ""
	case slices.ContainsFunc(found.Related, tellsOfNodeName):
		// Where messages differ only in the node's name that was put in, the fault is the same.
		found.Message = WithoutNodeName(found.Message, node)
	}
	return found.String()
}

// mayNameFileOfNode reports whether a finding is about a missing file, of which each node may have its own, as with
// keys/${node}.key.
func mayNameFileOfNode(found diag.Finding) bool {
	return found.Code == finding.SecretUnset.Name || found.Code == finding.Unreadable.Name
}

// Findings returns each finding with the names of the nodes that have it.
func (c *Collection) Findings() (all []diag.Finding) {
	inOrder := slices.SortedFunc(maps.Values(c.byText), func(a, b *sharedFinding) int {
		return cmp.Or(a.firstConfig-b.firstConfig, a.rank-b.rank)
	})
	for _, shared := range inOrder {
		found := shared.Finding
		for _, index := range slices.Compact(slices.Sorted(slices.Values(shared.configs))) {
			if node := c.nodes[index]; node != "" {
				found.Nodes = append(found.Nodes, node)
			}
		}
		if found.Code == finding.NoLogin.Name && len(found.Nodes) == 0 {
			found.Related = notesOnOtherSpecs(found.File, shared.files)
		}
		if shared.messagesDiffer && mayNameFileOfNode(found) && len(found.Nodes) > 1 {
			found.Message += "; likewise for the other nodes"
		}
		all = append(all, found)
	}
	return all
}

// notesOnOtherSpecs names the specs with no way to log in, apart from the first. It cuts a long list short.
func notesOnOtherSpecs(first string, specs []string) (notes []diag.Note) {
	const mostNotes = 5
	others := slices.DeleteFunc(slices.Sorted(slices.Values(specs)), func(spec string) bool { return spec == first })
	for _, spec := range others[:min(len(others), mostNotes)] {
		notes = append(notes, diag.Note{Position: diag.Position{File: spec}, Message: "this spec has no login either"})
	}
	if len(others) > mostNotes {
		notes[mostNotes-1].Message = fmt.Sprintf("this spec and %d more have no login either", len(others)-mostNotes)
	}
	return notes
}

// WithoutNodeName returns a text with ${node} wherever the node's name stands as a word.
func WithoutNodeName(text, name string) string {
	isWordCharacter := func(r rune) bool { return unicode.IsLetter(r) || unicode.IsDigit(r) }
	pieces := strings.Split(text, name)
	general := pieces[0]
	for i, after := range pieces[1:] {
		startsWord := strings.TrimRightFunc(pieces[i], isWordCharacter) == pieces[i]
		endsWord := strings.TrimLeftFunc(after, isWordCharacter) == after
		if startsWord && endsWord {
			general += "${node}" + after
		} else {
			general += name + after
		}
	}
	return general
}
