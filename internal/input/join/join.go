// Package join makes one Butane config out of several. Identical items count
// once, parts that do not contradict each other are put together, and nothing
// overrides silently, which is why Ignition's own merge cannot serve.
package join

import (
	"fmt"
	"maps"
	"path"
	"slices"

	"github.com/fcos-prep/fcos-prep/internal/finding"
	"github.com/fcos-prep/fcos-prep/internal/syntax/yamldoc"
)

// Trees joins two configs. The result keeps every item of first in its place, and changes neither.
func Trees(first, second *yamldoc.Node, findings *finding.List) *yamldoc.Node {
	return All(first, []*yamldoc.Node{second}, findings)
}

// All is Trees for one config after another, in a time that grows only with their size.
func All(first *yamldoc.Node, others []*yamldoc.Node, findings *finding.List) *yamldoc.Node {
	j, taken := joiner{findings, map[*yamldoc.Node]*growing{}}, claimed{}
	taken.add(first, new(finding.List))
	for _, next := range others {
		taken.add(next, findings)
		first = j.maps("", first, next)
	}
	for node, own := range j.own {
		node.Comments.Head = node.WithComments(own.comments...).Comments.Head
		for i, comments := range own.keyComments {
			node.Pairs[i].Key = node.Pairs[i].Key.WithComments(comments...)
		}
	}
	return first
}

type joiner struct {
	findings *finding.List
	// own are the maps and lists that the joiner has made, and may change.
	own map[*yamldoc.Node]*growing
}

// growing is what a joined map or list needs to take more. Its comments are put together at the end.
type growing struct {
	places      map[string]int
	comments    []string
	keyComments map[int][]string
	// sequence is set for a list whose items count in their order.
	sequence *sequence
}

// extend returns a map or list to which the items of more can be added, in the style that holds anything.
func (j joiner) extend(node, more *yamldoc.Node, key string) (*yamldoc.Node, *growing) {
	if j.own[node] == nil {
		node = new(*node)
		node.Style, node.Pairs, node.Items = yamldoc.Plain, slices.Clone(node.Pairs), slices.Clone(node.Items)
		own := &growing{places: map[string]int{}, keyComments: map[int][]string{}}
		for i, pair := range node.Pairs {
			own.places[pair.Key.Value] = i
		}
		for i, item := range node.Items {
			identity, _ := Identify(key, item)
			own.places[identity] = i
		}
		j.own[node] = own
	}
	own := j.own[node]
	own.comments = append(own.comments, more.Comments.Head, more.Comments.Line, more.Comments.Foot)
	return node, own
}

// commented returns a value with more comments above it.
func (j joiner) commented(node *yamldoc.Node, comments []string) *yamldoc.Node {
	if own := j.own[node]; own != nil {
		own.comments = append(own.comments, comments...)
		return node
	}
	return node.WithComments(comments...)
}

// values joins the values of one key. subject names the item that they belong to.
func (j joiner) values(subject, key string, first, second *yamldoc.Node) *yamldoc.Node {
	divisible := !rules[key].whole
	switch {
	case second.IsNull() && first != nil:
		return j.commented(first, second.AllComments())
	case first.IsNull():
		return second.WithComments(first.AllComments()...)
	case divisible && first.Kind == yamldoc.Map && second.Kind == yamldoc.Map:
		return j.maps(subject, first, second)
	case rules[key].sequence && !holdsRecords(subject) && first.Kind == yamldoc.List && second.Kind == yamldoc.List:
		return j.sequences(first, second)
	case divisible && first.Kind == yamldoc.List && second.Kind == yamldoc.List:
		return j.lists(subject, key, first, second)
	case key == "path" && path.Clean(first.Value) == path.Clean(second.Value):
	case first.Fingerprint() != second.Fingerprint():
		j.conflict(subject, key, first, second)
	}
	return j.commented(first, second.AllComments())
}

func (j joiner) conflict(subject, key string, first, second *yamldoc.Node) {
	if subject != "" {
		key += " of " + subject
	}
	if second.Generated {
		j.findings.Add(finding.Conflict, first.Pos(), "%s differs from what fcos-prep generates", key).
			Also(second.Pos(), "it is generated for this").
			Hint("remove one of the two; a drop-in can add to a generated unit")
		return
	}
	j.findings.Add(finding.Conflict, second.Pos(), "two files disagree on %s", key).
		Also(first.Pos(), "the other value").Hint("%s", finding.ConflictHint(first.Pos(), second.Pos()))
}

func (j joiner) maps(subject string, first, second *yamldoc.Node) *yamldoc.Node {
	joined, own := j.extend(first, second, "")
	for _, pair := range second.Pairs {
		i, shared := own.places[pair.Key.Value]
		if !shared {
			own.places[pair.Key.Value], joined.Pairs = len(joined.Pairs), append(joined.Pairs, pair)
			continue
		}
		value := j.values(subject, pair.Key.Value, joined.Pairs[i].Value, pair.Value)
		// A comment above a value would land between it and its key.
		own.keyComments[i] = append(append(own.keyComments[i], pair.Key.AllComments()...), value.Comments.Head)
		if inner := j.own[value]; inner != nil {
			own.keyComments[i], inner.comments = append(own.keyComments[i], inner.comments...), nil
		}
		value.Comments.Head = ""
		joined.Pairs[i].Value = value
	}
	return joined
}

func (j joiner) lists(subject, key string, first, second *yamldoc.Node) *yamldoc.Node {
	joined, own := j.extend(first, second, key)
	// Repeats within one file are Butane's to judge.
	added := map[string]int{}
	defer func() { maps.Copy(own.places, added) }()
	for _, item := range second.Items {
		identity, named := Identify(key, item)
		switch i, shared := own.places[identity]; {
		case !shared:
			added[identity], joined.Items = len(joined.Items), append(joined.Items, item)
		case !named:
			joined.Items[i] = joined.Items[i].WithComments(item.AllComments()...)
		case subject != "":
			joined.Items[i] = j.maps(identity+" of "+subject, joined.Items[i], item)
		default:
			joined.Items[i] = j.maps(identity, joined.Items[i], item)
		}
	}
	return joined
}

// Identify returns what makes an item of a list the same as another: its name, or else all of it.
func Identify(list string, item *yamldoc.Node) (identity string, named bool) {
	for _, key := range rules[list].identity {
		if name := item.Get(key).Text(); name != "" && (key != "number" || name != "0") {
			if key == "path" {
				name = path.Clean(name)
			}
			return fmt.Sprintf("%s %s", rules[list].noun, name), true
		}
	}
	return item.Fingerprint(), false
}
