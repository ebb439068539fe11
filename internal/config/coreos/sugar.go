package coreos

import (
	"cmp"
	"iter"
	"maps"
	"path"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/fcos-prep/fcos-prep/internal/finding"
	"github.com/fcos-prep/fcos-prep/internal/syntax/systemd"
	"github.com/fcos-prep/fcos-prep/internal/syntax/yamldoc"
)

// Sugar is what Butane makes of the keys that Ignition does not have: boot_device, grub,
// trees, quadlets and with_mount_unit. Ignition's merge sees only those items, and not the keys.
type Sugar struct {
	// Items are in Butane's plain keys, each at the place of what it was made from. Rest is the file without the sugar.
	Items, Rest *yamldoc.Node
	// names are those of Items, and of the filesystems that have a unit among them.
	names map[string]bool
}

// SugarOf returns nil for a file that has none, or whose sugar Butane refuses.
// head has its variant and version, and the metadata of a MachineConfig.
func SugarOf(file *yamldoc.Node, head []yamldoc.Pair, options Options) *Sugar {
	sugar, rest := &yamldoc.Node{Kind: yamldoc.Map, Position: file.Position}, file
	for _, keys := range [][]string{{"boot_device"}, {"grub"}, {"storage", "trees"}, {"systemd", "quadlets"}} {
		if value := file.Get(keys...); !value.IsNull() {
			sugar, rest = put(sugar, value, keys...), put(rest, nil, keys...)
		}
	}
	var mounted, filesystems []*yamldoc.Node
	for _, item := range file.Get("storage", "filesystems").Elements() {
		if item.Get("with_mount_unit").Fingerprint() == `"true"` {
			mounted, item = append(mounted, item), item.With("with_mount_unit", nil)
		}
		filesystems = append(filesystems, item)
	}
	items := &yamldoc.Node{Kind: yamldoc.Map, Position: file.Position}
	if len(sugar.Pairs) > 0 {
		if items = plainItems(sugar, head, options); items == nil {
			return nil
		}
	}
	if len(mounted) > 0 {
		list := file.Get("storage", "filesystems")
		// The unit of a volume that Tang unlocks waits for the network.
		storage := put(file.Get("storage"), nil, "trees").Replacing("filesystems", list.WithItems(mounted))
		units := plainItems(put(&yamldoc.Node{Kind: yamldoc.Map}, storage.With("files", nil), "storage"), head,
			options).
			Get("systemd", "units")
		if units == nil {
			return nil
		}
		items, rest = put(items, units, "systemd", "units"),
			put(rest, list.WithItems(filesystems), "storage", "filesystems")
	}
	if len(items.Pairs) == 0 {
		return nil
	}
	names := map[string]bool{}
	for _, item := range slices.Concat(namedItems(items), mounted) {
		names[nameOf(item)] = true
	}
	return &Sugar{items, rest, names}
}

// put returns a copy of a map with a value under nested keys, or without one if it is nil.
func put(into, value *yamldoc.Node, keys ...string) *yamldoc.Node {
	if into.IsNull() {
		into = &yamldoc.Node{Kind: yamldoc.Map, Position: value.Pos()}
	}
	if len(keys) > 1 {
		value = put(into.Get(keys[0]), value, keys[1:]...)
	} else if value == nil {
		return into.With(keys[0], nil)
	}
	return into.Replacing(keys[0], value)
}

func plainItems(sugar *yamldoc.Node, head []yamldoc.Pair, options Options) *yamldoc.Node {
	tree := *sugar
	tree.Pairs, options.Raw = slices.Concat(head, sugar.Pairs), true
	var findings finding.List
	translation, _ := Translate(&tree, options, &findings)
	// The whole config's translation tells of whatever Butane has to say.
	if translation == nil || findings.Len() > 0 {
		return nil
	}
	from, items := newOrigins(sugar, options.FilesDir), yamldoc.ParseJSON(translation.Ignition).With("ignition", nil)
	toButane(items, sugar.Near("boot_device", "grub"), func(item *yamldoc.Node) *yamldoc.Node {
		if name := item.Get("name").Text(); path.Ext(name) == ".mount" || path.Ext(name) == ".swap" {
			return from.unit(systemd.UnitName(name)).At
		} else if item.Get("path") != nil && item.Get("device") == nil {
			return from.entry(item.Get("path").Text()).At
		}
		return nil
	})
	if files := items.Get("storage", "files"); files != nil {
		items = put(items, withLocalTemplates(files, from), "storage", "files")
	}
	return items
}

// toButane spells a fresh tree of Ignition's keys as Butane does, and moves it to the place of its origin.
func toButane(node, at *yamldoc.Node, originOf func(*yamldoc.Node) *yamldoc.Node) {
	node.Position, node.Style = at.Pos(), yamldoc.Plain
	for _, item := range node.Items {
		toButane(item, cmp.Or(originOf(item), at), originOf)
	}
	for _, pair := range node.Pairs {
		var name strings.Builder
		for _, letter := range strings.Replace(pair.Key.Value, "MiB", "Mib", 1) {
			if unicode.IsUpper(letter) {
				name.WriteByte('_')
			}
			name.WriteRune(unicode.ToLower(letter))
		}
		pair.Key.Value = name.String()
		if mode, err := strconv.Atoi(pair.Value.Value); pair.Key.Value == "mode" && err == nil {
			pair.Value.Value = "0" + strconv.FormatInt(int64(mode), 8)
		}
		toButane(pair.Key, at, originOf)
		toButane(pair.Value, at, originOf)
	}
}

// Names returns the names of the sugar's items.
func (s *Sugar) Names() iter.Seq[string] { return maps.Keys(s.names) }

// ItemNames returns the names of the items in a file that could have a say in another's sugar.
func ItemNames(file *yamldoc.Node) (names []string) {
	for _, item := range namedItems(file) {
		names = append(names, nameOf(item))
	}
	return names
}

func nameOf(item *yamldoc.Node) string { return item.Near("name", "device", "path").Text() }

func namedItems(file *yamldoc.Node) (items []*yamldoc.Node) {
	for _, list := range slices.Concat(file.Get("storage").Entries(), file.Get("systemd").Entries()) {
		items = append(items, list.Value.Elements()...)
	}
	return items
}
