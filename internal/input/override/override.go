// Package override lets one file's items beat another's, with the meaning of Ignition's merge.
//
// It takes out of the beaten file what the winner says anew, so that the two then join without a
// conflict. What the winner does not touch stays where it is, for a third file to beat or to contradict.
//
// The files are not compared in pairs. All of them are sorted by section, item and key at once, so that
// only the values of one key meet, and the time grows with the size of the files.
package override

import (
	"cmp"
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

// Order says which files beat which, by their indexes. A file beats only earlier ones, and all that those beat.
type Order interface {
	Beats(winner, beaten int) bool
	BeatsAny(winner int) bool
}

// LaterWins is the order in which each file beats all before it.
type LaterWins struct{}

// Beats implements Order.
func (LaterWins) Beats(winner, beaten int) bool { return beaten < winner }

// BeatsAny implements Order.
func (LaterWins) BeatsAny(winner int) bool { return winner > 0 }

// Apply returns the Butane sections of some files after each has beaten those that it may.
func (l *Log) Apply(files []*yamldoc.Node, order Order) []*yamldoc.Node {
	files = slices.Clone(files)
	holders := make([]held, len(files))
	rank := map[string]int{}
	for i := range files {
		holders[i] = held{i, edit(&files[i])}
		rank[files[i].Pos().File] = i
	}
	before := len(*l)
	overrider{l, order}.maps("", holders, nil)
	slices.SortStableFunc((*l)[before:], func(a, b Record) int { return rank[a.Winner.File] - rank[b.Winner.File] })
	return files
}

type overrider struct {
	*Log
	Order
}

// held is a map or a list of one file. It is a copy, which may be changed.
type held struct {
	file int
	node *yamldoc.Node
}

// edit replaces a node by a copy that may be changed, and returns that.
func edit(node **yamldoc.Node) *yamldoc.Node {
	changed := **node
	changed.Pairs = slices.Clone(changed.Pairs)
	changed.Items = slices.Clone(changed.Items)
	*node = &changed
	return &changed
}

// slot is where a held map or list has one of its values. A value that is taken out leaves nil there.
type slot struct {
	file  int
	key   string
	value **yamldoc.Node
}

// slots are grouped by a name, in the order in which the names first come.
type slots struct {
	names  []string
	byName map[string][]slot
}

func (s *slots) add(name string, one slot) {
	if s.byName == nil {
		s.byName = map[string][]slot{}
	}
	if s.byName[name] == nil {
		s.names = append(s.names, name)
	}
	s.byName[name] = append(s.byName[name], one)
}

// shared yields the groups that have slots of several files.
func (s *slots) shared(yield func(string, []slot) bool) {
	for _, name := range s.names {
		group := s.byName[name]
		if group[0].file != group[len(group)-1].file && !yield(name, group) {
			return
		}
	}
}

// editAll makes the values of some slots changeable.
func editAll(group []slot) []held {
	holders := make([]held, len(group))
	for i, one := range group {
		holders[i] = held{one.file, edit(one.value)}
	}
	return holders
}

func all(group []slot, holds func(*yamldoc.Node) bool) bool {
	return !slices.ContainsFunc(group, func(one slot) bool { return !holds(*one.value) })
}

func isMap(node *yamldoc.Node) bool { return node.Kind == yamldoc.Map }

func isList(node *yamldoc.Node) bool { return node.Kind == yamldoc.List }

// namedLists hold the items that a third file is likely to have a say in.
var namedLists = []string{
	"files", "directories", "links", "filesystems", "disks", "luks", "raid", "units", "quadlets", "dropins", "users",
	"groups",
}

// hasItems tells such a list from a user's groups, which are only names.
func hasItems(list *yamldoc.Node) bool { return len(list.Items) > 0 && isMap(list.Items[0]) }

// maps settles one section, or one item, of several files. subject is empty for a section.
// nameKeys name the item: their values are the same in all files, and have to stay so.
func (o overrider) maps(subject string, holders []held, nameKeys []string) {
	for _, lists := range exclusiveLists {
		o.dropMoved(lists, holders)
	}
	var byKey slots
	for _, holder := range holders {
		for i := range holder.node.Pairs {
			pair := &holder.node.Pairs[i]
			key := pair.Key.Value
			isEmpty := pair.Value.IsNull() || (isList(pair.Value) && len(pair.Value.Items) == 0)
			if !isEmpty && !slices.Contains(nameKeys, key) {
				byKey.add(cmp.Or(otherSpellings[key], key), slot{holder.file, key, &pair.Value})
			}
		}
	}
	for key, group := range byKey.shared {
		switch {
		// A replacement is one resource, although it stands among the sections.
		case subject == "" && key != "replace" && all(group, isMap):
			o.maps("", editAll(group), nil)
		case slices.Contains(namedLists, key) && all(group, hasItems):
			o.items(subject, key, editAll(group))
		default:
			o.values(subject, key, group)
		}
	}
	for _, holder := range holders {
		holder.node.Pairs = slices.DeleteFunc(holder.node.Pairs, func(pair yamldoc.Pair) bool {
			return pair.Value == nil
		})
	}
}

// otherSpellings are the keys of an item that give the same value as another key does.
var otherSpellings = map[string]string{"contents_local": "contents"}

// items settles the items that several files name in one list.
func (o overrider) items(subject, key string, lists []held) {
	var byName slots
	for _, list := range lists {
		list.node.Style = yamldoc.Plain
		for i, item := range list.node.Items {
			if isMap(item) {
				byName.add(identify(key, item), slot{list.file, key, &list.node.Items[i]})
			}
		}
	}
	for name, group := range byName.shared {
		o.maps(of(name, subject), editAll(group), join.NameKeys(key))
	}
}

// contender is a value that no file has beaten so far.
type contender struct {
	slot
	// merged are the values that it has taken in, and its own last. Lists are put together only at the end,
	// as copying a growing one for each file would take quadratic time.
	merged []*yamldoc.Node
}

// values moves each value of one key into the value that beats it.
func (o overrider) values(subject, key string, group []slot) {
	areLists := all(group, isList)
	var standing []contender
	for _, one := range group {
		var beaten []contender
		beaten, standing = takeBeaten(o, one.file, standing, func(c contender) int { return c.file })
		winner := contender{slot: one}
		// The nearest comes first, so that what Ignition puts end to end keeps the order of the files.
		for _, loser := range slices.Backward(beaten) {
			if loser.key != one.key {
				o.Note(of(key, subject), *one.value, *loser.value)
			} else if !areLists {
				*one.value = o.merge(subject, one.key, *loser.value, *one.value)
			}
			*loser.value = nil
		}
		if areLists {
			for i, loser := range beaten {
				if i == 0 {
					winner.merged = loser.merged
				} else {
					winner.merged = append(winner.merged, loser.merged...)
				}
			}
			winner.merged = append(winner.merged, *one.value)
		}
		standing = append(standing, winner)
	}
	for _, winner := range standing {
		if areLists {
			*winner.value = o.mergeAll(subject, key, winner.merged)
		}
	}
}

// takeBeaten splits some values into those that a file beats, and the others.
func takeBeaten[T any](order Order, winner int, values []T, fileOf func(T) int) (beaten, others []T) {
	if !order.BeatsAny(winner) {
		return nil, values
	}
	others = slices.DeleteFunc(values, func(value T) bool {
		isBeaten := order.Beats(winner, fileOf(value))
		if isBeaten {
			beaten = append(beaten, value)
		}
		return isBeaten
	})
	return beaten, others
}

// exclusiveLists are the groups of lists of which only one can have an item.
var exclusiveLists = [][]string{{"files", "directories", "links"}, {"should_exist", "should_not_exist"}}

// dropMoved takes out the items that a winner has in another of the lists, such as a file that is now a link.
func (o overrider) dropMoved(lists []string, holders []held) {
	var byName slots
	var edited []*yamldoc.Node
	for _, holder := range holders {
		for i := range holder.node.Pairs {
			pair := &holder.node.Pairs[i]
			if !slices.Contains(lists, pair.Key.Value) || !isList(pair.Value) {
				continue
			}
			list := edit(&pair.Value)
			edited = append(edited, list)
			for j, item := range list.Items {
				name := item.Text()
				if isMap(item) {
					name = path.Clean(item.Get("path").Text())
				}
				byName.add(name, slot{holder.file, pair.Key.Value, &list.Items[j]})
			}
		}
	}
	for name, group := range byName.shared {
		standing := map[string][]slot{}
		for _, winner := range group {
			for _, list := range lists {
				if list == winner.key {
					continue
				}
				var beaten []slot
				beaten, standing[list] = takeBeaten(o, winner.file, standing[list], func(s slot) int { return s.file })
				for _, loser := range beaten {
					record := Record{name + " under " + list, (*winner.value).Pos(), (*loser.value).Pos()}
					*o.Log = append(*o.Log, record)
					*loser.value = nil
				}
			}
			standing[winner.key] = append(standing[winner.key], winner)
		}
	}
	for _, list := range edited {
		list.Items = slices.DeleteFunc(list.Items, func(item *yamldoc.Node) bool { return item == nil })
	}
}
