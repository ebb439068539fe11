package diff

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/fcos-prep/fcos-prep/internal/config/coreos"
	"github.com/fcos-prep/fcos-prep/internal/config/secret"
	"github.com/fcos-prep/fcos-prep/internal/syntax/yamldoc"
)

// description has the items of a config by their names, such as "file /etc/motd". It is made from the JSON, not
// from our model of it, so that no field goes uncompared. Nothing in it is hidden yet.
type description map[string][]field

// field is one value of an item. Two items are the same only if all their fields are.
type field struct {
	key, value string
	kind       fieldKind
	// file is the path of the file whose contents, or whose hash, the value is.
	file string
}

type fieldKind int

const (
	setting fieldKind = iota
	contents
	// secretValue is never printed, whatever it looks like.
	secretValue
)

// itemLists are the lists whose items are compared one by one, by the key that names them.
var itemLists = map[string]struct{ noun, key string }{
	"storage.files":       {"file", "path"},
	"storage.directories": {"directory", "path"},
	"storage.links":       {"link", "path"},
	"systemd.units":       {"unit", "name"},
	"passwd.users":        {"user", "name"},
	"passwd.groups":       {"group", "name"},
}

type describer struct {
	items description
	// accounts are the users and the groups of each config, in the order in which Ignition creates them.
	accounts map[string][]account
	// room is how many more bytes compressed contents may expand to.
	room int
}

func newDescriber() *describer {
	return &describer{items: description{}, accounts: map[string][]account{}, room: yamldoc.MaxSize}
}

// scope says where a value stands.
type scope struct {
	// within ends the name of each item of a config that is one of several.
	within string
	// depth counts the configs around this one.
	depth int
	// item is the name of the item that the value belongs to, and file its path if it is a file.
	item, file string
	isSecret   bool
}

func (s scope) named(item string) scope {
	s.item = item + s.within
	return s
}

// isLayer reports whether the config is merged with others. A default that it spells out then beats their value.
func (s scope) isLayer() bool { return s.within != "" }

// config describes a valid Ignition config.
func (d *describer) config(text []byte, at scope) error {
	flat, err := coreos.Flatten(text)
	if err != nil {
		return err
	}
	for _, section := range sorted(yamldoc.ParseJSON(flat)) {
		for _, part := range sorted(section.Value) {
			list, isItemList := itemLists[section.Key.Value+"."+part.Key.Value]
			if !isItemList {
				d.value(at.named("settings "+section.Key.Value), part.Key.Value, part.Value)
				continue
			}
			for _, item := range part.Value.Items {
				d.item(at.named(list.noun+" "+item.Get(list.key).Text()), item)
			}
			if section.Key.Value == "passwd" {
				d.accounts[at.named("order of "+part.Key.Value).item] = accountsOf(part.Value)
			}
		}
	}
	return nil
}

// sorted returns the pairs of a map by their keys, with a file's contents and then its appends last.
func sorted(node *yamldoc.Node) []yamldoc.Pair {
	rank := func(pair yamldoc.Pair) int { return slices.Index([]string{"contents", "append"}, pair.Key.Value) }
	return slices.SortedFunc(slices.Values(node.Entries()), func(a, b yamldoc.Pair) int {
		return cmp.Or(rank(a)-rank(b), strings.Compare(a.Key.Value, b.Key.Value))
	})
}

func (d *describer) add(at scope, kind fieldKind, key, value string) {
	if at.isSecret {
		kind = secretValue
	}
	d.items[at.item] = append(d.items[at.item], field{key: key, value: value, kind: kind, file: at.file})
}

func (d *describer) item(at scope, item *yamldoc.Node) {
	// Ignition's default for a file that it creates.
	if item.Get("contents", "source") != nil && item.Get("mode").IsNull() && !at.isLayer() {
		item = item.With("mode", &yamldoc.Node{Kind: yamldoc.Scalar, Tag: yamldoc.Int, Value: strconv.Itoa(0o644)})
	}
	for _, pair := range sorted(item) {
		switch key, value := pair.Key.Value, pair.Value; {
		case key == "overwrite" && value.Text() != "true" && !at.isLayer():
		case key == "mode":
			mode, _ := strconv.Atoi(value.Value)
			d.add(at, setting, key, fmt.Sprintf("%04o", mode))
		case key == "dropins":
			for _, dropin := range value.Items {
				unit := strings.TrimSuffix(at.item, at.within)
				d.item(at.named(unit+" drop-in "+dropin.Get("name").Text()), dropin)
			}
		case key == "contents" && value.Kind == yamldoc.Scalar:
			d.add(at, contents, key, value.Value)
		case key == "contents", key == "append":
			inFile := at
			inFile.file = item.Get("path").Text()
			d.value(inFile, key, value)
		default:
			d.value(at, key, value)
		}
	}
}

// value describes any value. Its key is its whole path within the item, as in disks[0].partitions[1].label.
func (d *describer) value(at scope, key string, value *yamldoc.Node) {
	switch {
	case value.IsNull():
	case value.Kind == yamldoc.Scalar:
		at.isSecret = at.isSecret || secret.IsSecretField(key)
		d.add(at, setting, key, value.Value)
	case value.Kind == yamldoc.List:
		d.list(at, key, value)
	case strings.HasPrefix(value.Get("source").Text(), "data:"):
		d.embedded(at, key, value)
	default:
		for _, pair := range sorted(value) {
			name := pair.Key.Value
			if name == "compression" && pair.Value.Text() == "" && !at.isLayer() {
				continue
			}
			inner := at
			inner.isSecret = isSecretIn(at, name)
			d.value(inner, strings.TrimPrefix(key+"."+name, "."), pair.Value)
		}
	}
}

// isSecretIn reports whether the values below a key are secrets. A header's name and a key's URL are none.
func isSecretIn(at scope, key string) bool {
	// kubectl keeps a copy of the whole object in that annotation.
	if secret.IsSecretField(key) || strings.HasSuffix(key, "last-applied-configuration") {
		return true
	}
	return at.isSecret && !slices.Contains([]string{"name", "source", "compression"}, key)
}

func (d *describer) list(at scope, key string, list *yamldoc.Node) {
	for i, element := range list.Items {
		numbered := fmt.Sprintf("%s[%d]", key, i)
		before := len(d.items[at.item])
		if element.Kind == yamldoc.Scalar {
			d.value(at, key, element)
		} else {
			d.value(at, numbered, element)
		}
		// An element with nothing but defaults still counts: it may be a partition.
		if len(d.items[at.item]) == before {
			d.add(at, setting, numbered, "{}")
		}
	}
}

// embedded describes a resource that holds its contents in a data URL. How they are encoded is no difference.
func (d *describer) embedded(at scope, key string, resource *yamldoc.Node) {
	source, compression := resource.Get("source").Text(), resource.Get("compression").Text()
	hidden := at
	hidden.isSecret = true
	// A hash would let a short secret be guessed.
	d.value(hidden, key, resource.With("source", nil).With("compression", nil))

	data, err := coreos.DecodeDataURL(source, compression, d.room)
	if err != nil {
		d.room = 0
		d.add(hidden, contents, key, compression+" "+source)
		return
	}
	if compression != "" {
		d.room = max(d.room-len(data), 0)
	}
	isChild := strings.HasPrefix(at.item, "settings ignition") && strings.HasPrefix(key, "config.")
	switch {
	case !isChild:
		d.add(at, contents, key, string(data))
	case d.child(data, scope{within: " of " + key + at.within, depth: at.depth + 1}):
		d.add(at, setting, key, "an embedded config")
	default:
		d.add(hidden, contents, key, string(data))
	}
}

// child describes a config within another, and reports whether it is one that we can read.
func (d *describer) child(text []byte, at scope) bool {
	const deepest = 16
	return at.depth <= deepest && coreos.IsValid(text) && d.config(text, at) == nil
}
