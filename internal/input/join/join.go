// Package join makes one Butane config out of several. Identical items count
// once, parts that do not contradict each other are put together, and nothing
// overrides silently, which is why Ignition's own merge cannot serve.
package join

import (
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

// All joins each of the others onto first, in order. Its time grows only with the total size of the configs.
func All(first *yamldoc.Node, others []*yamldoc.Node, findings *finding.List) *yamldoc.Node {
	j := joiner{findings: findings, copies: map[*yamldoc.Node]*joinState{}}
	claims := claimsByPath{}
	claims.add(first, findings)
	joined := first
	for _, next := range others {
		claims.add(next, findings)
		joined = j.joinMaps("", joined, next)
	}
	j.attachComments()
	return joined
}

// joiner is one run of All. It copies a map or a list the first time that it adds to it, and from then on adds to
// that copy in place.
type joiner struct {
	findings *finding.List
	copies   map[*yamldoc.Node]*joinState
}

// joinState is what the joiner knows about one of its copies.
type joinState struct {
	// indexes gives the index of each key of a map, or of each identity in a list.
	indexes map[string]int
	// comments come from the nodes that were joined in. attachComments puts them above the node.
	comments []string
	// keyComments are likewise for the keys of a map, by index.
	keyComments map[int][]string
	// sequence is set for a list whose rule is sequence.
	sequence *sequence
}

func (j joiner) attachComments() {
	for node, state := range j.copies {
		node.Comments = node.Comments.WithHead(node.WithComments(state.comments...).Comments.Head())
		for i, comments := range state.keyComments {
			node.Pairs[i].Key = node.Pairs[i].Key.WithComments(comments...)
		}
	}
}

// extend returns the joiner's copy of a map or a list, ready for the items of more, and keeps the comments of more.
// key is the key of a list. The copy is in block style, which can hold any value.
func (j joiner) extend(node, more *yamldoc.Node, key string) (*yamldoc.Node, *joinState) {
	state := j.copies[node]
	if state == nil {
		node = new(*node)
		node.Style = yamldoc.Plain
		node.Pairs = slices.Clone(node.Pairs)
		node.Items = slices.Clone(node.Items)
		state = &joinState{indexes: map[string]int{}, keyComments: map[int][]string{}}
		for i, pair := range node.Pairs {
			state.indexes[pair.Key.Value] = i
		}
		for i, item := range node.Items {
			identity, _ := Identify(key, item)
			state.indexes[identity] = i
		}
		j.copies[node] = state
	}
	state.comments = append(state.comments, more.Comments.Head(), more.Comments.Line(), more.Comments.Foot())
	return node, state
}

// withComments returns a value with more comments above it.
func (j joiner) withComments(node *yamldoc.Node, comments []string) *yamldoc.Node {
	if state := j.copies[node]; state != nil {
		state.comments = append(state.comments, comments...)
		return node
	}
	return node.WithComments(comments...)
}

// joinValues joins the two values of one key, by the key's rule. subject names the item that they belong to, as in
// "file /etc/motd". Values that cannot be joined must be equal.
func (j joiner) joinValues(subject, key string, first, second *yamldoc.Node) *yamldoc.Node {
	if second.IsNull() && first != nil {
		return j.withComments(first, second.AllComments())
	}
	if first.IsNull() {
		return second.WithComments(first.AllComments()...)
	}
	rule := rules[key]
	areMaps := first.Kind == yamldoc.Map && second.Kind == yamldoc.Map
	areLists := first.Kind == yamldoc.List && second.Kind == yamldoc.List
	switch {
	case areMaps && !rule.whole:
		return j.joinMaps(subject, first, second)
	case areLists && rule.sequence && !isAccountFile(subject):
		return j.joinSequences(first, second)
	case areLists && !rule.whole:
		return j.joinLists(subject, key, first, second)
	}
	isSamePath := key == "path" && path.Clean(first.Value) == path.Clean(second.Value)
	if !isSamePath && first.Fingerprint() != second.Fingerprint() {
		j.conflict(subject, key, first, second)
	}
	return j.withComments(first, second.AllComments())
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

func (j joiner) joinMaps(subject string, first, second *yamldoc.Node) *yamldoc.Node {
	joined, state := j.extend(first, second, "")
	for _, pair := range second.Pairs {
		i, shared := state.indexes[pair.Key.Value]
		if !shared {
			state.indexes[pair.Key.Value] = len(joined.Pairs)
			joined.Pairs = append(joined.Pairs, pair)
			continue
		}
		value := j.joinValues(subject, pair.Key.Value, joined.Pairs[i].Value, pair.Value)
		// A comment above a value would land between the value and its key, so it moves above the key.
		state.keyComments[i] = append(state.keyComments[i], pair.Key.AllComments()...)
		state.keyComments[i] = append(state.keyComments[i], value.Comments.Head())
		if inner := j.copies[value]; inner != nil {
			state.keyComments[i] = append(state.keyComments[i], inner.comments...)
			inner.comments = nil
		}
		value.Comments = value.Comments.WithHead("")
		joined.Pairs[i].Value = value
	}
	return joined
}

// joinLists appends the new items of second. An item that first has too is joined key by key if it has a name, and
// otherwise counts once.
func (j joiner) joinLists(subject, key string, first, second *yamldoc.Node) *yamldoc.Node {
	joined, state := j.extend(first, second, key)
	// The new items are indexed only afterwards, so that a repeat within one file stays for Butane to judge.
	added := map[string]int{}
	for _, item := range second.Items {
		identity, named := Identify(key, item)
		i, shared := state.indexes[identity]
		switch {
		case !shared:
			added[identity] = len(joined.Items)
			joined.Items = append(joined.Items, item)
		case !named:
			joined.Items[i] = joined.Items[i].WithComments(item.AllComments()...)
		case subject != "":
			joined.Items[i] = j.joinMaps(identity+" of "+subject, joined.Items[i], item)
		default:
			joined.Items[i] = j.joinMaps(identity, joined.Items[i], item)
		}
	}
	maps.Copy(state.indexes, added)
	return joined
}

// Identify returns the text by which the items of a list are matched. For an item with a name, that is a phrase such
// as "file /etc/motd". For any other item, it is the fingerprint of the whole item.
func Identify(list string, item *yamldoc.Node) (identity string, named bool) {
	for _, key := range rules[list].nameKeys {
		name := item.Get(key).Text()
		// Partition number 0 means the next free one.
		if name == "" || (key == "number" && name == "0") {
			continue
		}
		if key == "path" {
			name = path.Clean(name)
		}
		return rules[list].noun + " " + name, true
	}
	return item.Fingerprint(), false
}
