package override

import (
	"slices"

	"github.com/fcos-prep/fcos-prep/internal/input/join"
	"github.com/fcos-prep/fcos-prep/internal/syntax/yamldoc"
)

func of(key, subject string) string {
	if subject == "" {
		return key
	}
	return key + " of " + subject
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

// mergeAll merges each list with those before it. It goes by halves, so that no item is copied for each list.
func (l *Log) mergeAll(subject, key string, lists []*yamldoc.Node) *yamldoc.Node {
	if len(lists) == 1 {
		return lists[0]
	}
	half := (len(lists) + 1) / 2
	return l.mergeLists(subject, key, l.mergeAll(subject, key, lists[:half]), l.mergeAll(subject, key, lists[half:]))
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
	return parent
}
