// Package override lets one file's items beat another's, with the meaning of Ignition's merge.
//
// It takes out of the beaten file what the winner says anew, so that the two then join without a
// conflict. What the winner does not touch stays where it is, for a third file to beat or to contradict.
package override

import (
	"path"
	"slices"

	"github.com/fcos-prep/fcos-prep/internal/input/join"
	"github.com/fcos-prep/fcos-prep/internal/syntax/yamldoc"
	"github.com/fcos-prep/fcos-prep/pkg/diag"
)

// Record is a value that gave way to another.
type Record struct {
	What           string
	Winner, Beaten diag.Position
}

// Log collects the records of one config.
type Log []Record

// Note records that a value beats another, unless they are the same.
func (l *Log) Note(what string, winner, beaten *yamldoc.Node) {
	if winner.Fingerprint() != beaten.Fingerprint() {
		*l = append(*l, Record{what, winner.Pos(), beaten.Pos()})
	}
}

// Apply returns two files' Butane sections after the second has beaten the first.
func (l *Log) Apply(beaten, winner *yamldoc.Node) (_, _ *yamldoc.Node) {
	return l.maps("", beaten, winner)
}

func of(key, subject string) string {
	if subject == "" {
		return key
	}
	return key + " of " + subject
}

// maps goes through the sections, and through the items that both files name.
func (l *Log) maps(subject string, beaten, winner *yamldoc.Node, nameKeys ...string) (_, _ *yamldoc.Node) {
	beaten = l.withoutRivals(subject, beaten, winner)
	for _, pair := range winner.Pairs {
		key, theirs := pair.Key.Value, pair.Value
		switch mine := beaten.Get(key); {
		// What names an item is the same in both, and has to stay so.
		case mine.IsNull() || theirs.IsNull() || slices.Contains(nameKeys, key):
		case mine.Kind == yamldoc.List && theirs.Kind == yamldoc.List &&
			(len(mine.Items) == 0 || len(theirs.Items) == 0):
		case subject == "" && mine.Kind == yamldoc.Map && theirs.Kind == yamldoc.Map:
			mine, theirs = l.maps(subject, mine, theirs)
			beaten, winner = beaten.Replacing(key, mine), winner.Replacing(key, theirs)
		case slices.Contains(namedLists, key) && hasItems(mine) && hasItems(theirs):
			mine, theirs = l.lists(subject, key, mine, theirs)
			beaten, winner = beaten.Replacing(key, mine), winner.Replacing(key, theirs)
		default:
			beaten, winner = beaten.With(key, nil), winner.Replacing(key, l.merge(subject, key, mine, theirs))
		}
	}
	return beaten, winner
}

// namedLists hold the items that a third file is likely to have a say in.
var namedLists = []string{
	"files", "directories", "links", "filesystems", "disks", "luks", "raid", "units", "quadlets", "dropins", "users",
	"groups",
}

// hasItems tells such a list from a user's groups, which are only names.
func hasItems(list *yamldoc.Node) bool {
	return len(list.Items) > 0 && list.Items[0].Kind == yamldoc.Map
}

func (l *Log) lists(subject, key string, beaten, winner *yamldoc.Node) (_, _ *yamldoc.Node) {
	beaten, winner = beaten.WithItems(slices.Clone(beaten.Items)), winner.WithItems(slices.Clone(winner.Items))
	places := placesOf(key, winner)
	for i, item := range beaten.Items {
		name := identify(key, item)
		if j, shared := places[name]; shared && item.Kind == yamldoc.Map && winner.Items[j].Kind == yamldoc.Map {
			beaten.Items[i], winner.Items[j] = l.maps(of(name, subject), item, winner.Items[j], join.NameKeys(key)...)
		}
	}
	return beaten, winner
}

func placesOf(key string, list *yamldoc.Node) map[string]int {
	places := make(map[string]int, len(list.Elements()))
	for i, item := range slices.Backward(list.Elements()) {
		places[identify(key, item)] = i
	}
	return places
}

// identify is the Key method of Ignition's types.
func identify(list string, item *yamldoc.Node) string {
	switch {
	case item.Kind != yamldoc.Map:
		return item.Text()
	case list == "http_headers":
		return "header " + item.Get("name").Text()
	case list == "merge", list == "certificate_authorities":
		return item.Near(sources...).Fingerprint()
	}
	name, _ := join.Identify(list, item)
	return name
}

// merge is Ignition's, for the values of one key.
func (l *Log) merge(subject, key string, parent, child *yamldoc.Node) *yamldoc.Node {
	switch {
	case child.IsNull():
		return parent
	case parent.IsNull():
		return child
	case parent.Kind != child.Kind || child.Kind == yamldoc.Scalar:
		l.Note(of(key, subject), child, parent)
		return child
	case child.Kind == yamldoc.List:
		return l.mergeLists(subject, key, parent, child)
	}
	return l.mergeMaps(of(key, subject), parent, child)
}

func (l *Log) mergeMaps(subject string, parent, child *yamldoc.Node) *yamldoc.Node {
	merged := child
	for _, pair := range l.withoutRivals(subject, parent, child).Pairs {
		merged = merged.Replacing(pair.Key.Value,
			l.merge(subject, pair.Key.Value, pair.Value, child.Get(pair.Key.Value)))
	}
	return merged
}

func (l *Log) mergeLists(subject, key string, parent, child *yamldoc.Node) *yamldoc.Node {
	if slices.Contains([]string{"append", "options", "mount_options"}, key) {
		return child.WithItems(slices.Concat(parent.Items, child.Items))
	}
	var items []*yamldoc.Node
	places, inParent := placesOf(key, child), placesOf(key, parent)
	for _, item := range parent.Items {
		name := identify(key, item)
		switch i, shared := places[name]; {
		case !shared || item.Kind != yamldoc.Map || child.Items[i].Kind != yamldoc.Map:
			items = append(items, item)
		case key == "http_headers" && child.Items[i].Get("value").IsNull():
			l.Note(of(name, subject), child.Items[i], item)
		case key == "merge", key == "certificate_authorities":
			items = append(items, l.mergeMaps(of("an item of "+key, subject), item, child.Items[i]))
		default:
			items = append(items, l.mergeMaps(of(name, subject), item, child.Items[i]))
		}
	}
	for _, item := range child.Items {
		if _, merged := inParent[identify(key, item)]; !merged {
			items = append(items, item)
		}
	}
	return child.WithItems(items)
}

// sources are the ways in which Butane spells the source of a resource.
var sources = []string{"source", "inline", "local"}

// withoutRivals takes out what the child replaces under another key than the parent has it.
func (l *Log) withoutRivals(subject string, parent, child *yamldoc.Node) *yamldoc.Node {
	for _, spellings := range [][]string{sources, {"contents", "contents_local"}} {
		for _, key := range spellings {
			theirs := child.Near(spellings...)
			if theirs != child && !theirs.IsNull() && child.Get(key).IsNull() && !parent.Get(key).IsNull() {
				l.Note(of(spellings[0], subject), theirs, parent.Get(key))
				parent = parent.With(key, nil)
			}
		}
	}
	// Butane says of what it embeds how that is compressed.
	if !child.Get("inline").IsNull() || !child.Get("local").IsNull() {
		parent = parent.With("compression", nil)
	}
	for _, lists := range [][]string{{"files", "directories", "links"}, {"should_exist", "should_not_exist"}} {
		parent = l.withoutMoved(lists, parent, child)
	}
	return parent
}

// withoutMoved takes out the items that the child has in another of the lists, such as a file that is now a link.
func (l *Log) withoutMoved(lists []string, parent, child *yamldoc.Node) *yamldoc.Node {
	name := func(item *yamldoc.Node) string {
		if item.Kind == yamldoc.Map {
			return path.Clean(item.Get("path").Text())
		}
		return item.Text()
	}
	for _, list := range lists {
		if len(parent.Get(list).Elements()) == 0 {
			continue
		}
		moved := map[string]*yamldoc.Node{}
		for _, other := range lists {
			for _, item := range child.Get(other).Elements() {
				if other != list {
					moved[name(item)] = item
				}
			}
		}
		if len(moved) == 0 {
			continue
		}
		kept := slices.DeleteFunc(slices.Clone(parent.Get(list).Items), func(item *yamldoc.Node) bool {
			theirs := moved[name(item)]
			if theirs != nil {
				*l = append(*l, Record{name(item) + " under " + list, theirs.Pos(), item.Pos()})
			}
			return theirs != nil
		})
		parent = parent.Replacing(list, parent.Get(list).WithItems(kept))
	}
	return parent
}
