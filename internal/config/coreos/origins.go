package coreos

import (
	"path"
	"strings"

	"github.com/fcos-prep/fcos-prep/internal/config/ignition"
	"github.com/fcos-prep/fcos-prep/internal/syntax/paths"
	"github.com/fcos-prep/fcos-prep/internal/syntax/systemd"
	"github.com/fcos-prep/fcos-prep/internal/syntax/yamldoc"
)

type index map[string]*yamldoc.Node

// origins finds items by path or name, because Butane adds items of its own
// and so changes their places in the lists.
type origins struct {
	root                                                 *yamldoc.Node
	entries, filesystems, units, users, groups, quadlets index
	// trees holds each path that a tree brings. Several trees may go into one directory, or into each other.
	trees map[string]inTree
}

// inTree is a place in an item of trees.
type inTree struct {
	tree  *yamldoc.Node
	below string
}

func newOrigins(root *yamldoc.Node, filesDir string) origins {
	storage, passwd := root.Get("storage"), root.Get("passwd")
	return origins{
		root:        root,
		entries:     indexBy("path", storage.Get("files"), storage.Get("directories"), storage.Get("links")),
		trees:       indexTrees(storage.Get("trees"), FilesDir(filesDir)),
		filesystems: indexBy("path", storage.Get("filesystems")),
		units:       indexBy("name", root.Get("systemd", "units")),
		users:       indexBy("name", passwd.Get("users")),
		groups:      indexBy("name", passwd.Get("groups")),
		quadlets:    indexBy("name", root.Get("systemd", "quadlets")),
	}
}

func indexTrees(trees *yamldoc.Node, filesDir FilesDir) map[string]inTree {
	byPath := map[string]inTree{}
	for _, tree := range trees.Elements() {
		entries, _ := filesDir.entriesOf(tree)
		// Only a tree with an owner or a mode for its directories makes items of them.
		makesDirectories := tree.Near("dir_mode", "user", "group") != tree
		for _, entry := range entries {
			if !entry.IsDir() || makesDirectories {
				byPath[entry.path] = inTree{tree, entry.below}
			}
		}
	}
	return byPath
}

func indexBy(key string, lists ...*yamldoc.Node) index {
	items := index{}
	for _, list := range lists {
		for _, item := range list.Elements() {
			value := item.Get(key).Text()
			if key == "path" {
				value = path.Join("/", value)
			}
			items[value] = item
		}
	}
	return items
}

func (o origins) find(items index, key string) ignition.Origin {
	if item, ok := items[key]; ok {
		return ignition.Origin{At: item, Generated: item.Generated}
	}
	return ignition.Origin{At: o.root.Near("grub", "boot_device")}
}

func (o origins) entry(entryPath string) ignition.Origin {
	entryPath = path.Join("/", entryPath)
	if found, ok := o.trees[entryPath]; ok && o.entries[entryPath] == nil {
		return ignition.Origin{At: found.tree}
	}
	if quadlet := o.quadlets[path.Base(entryPath)]; quadlet != nil && o.entries[entryPath] == nil {
		return ignition.Origin{At: quadlet}
	}
	owner := o.quadlets[strings.TrimSuffix(path.Base(paths.Parent(entryPath)), ".d")]
	dropin := indexBy("name", owner.Get("dropins"))[path.Base(entryPath)]
	if dropin != nil && o.entries[entryPath] == nil {
		return ignition.Origin{At: dropin}
	}
	return o.find(o.entries, entryPath)
}

// inTree returns the path of a file within the tree that brings it, or "".
func (o origins) inTree(entryPath string) string {
	if o.entries[entryPath] != nil {
		return ""
	}
	return o.trees[entryPath].below
}

func (o origins) filesystem(mountpoint string) ignition.Origin {
	return o.find(o.filesystems, path.Join("/", mountpoint))
}

func (o origins) unit(name systemd.UnitName) ignition.Origin {
	item := o.units[string(name)]
	if name.Type() == systemd.Mount && item.Get("contents") == nil && item.Get("contents_local") == nil {
		if filesystem, ok := o.filesystems[name.Path()]; ok {
			return ignition.Origin{At: filesystem}
		}
	}
	if name.Type() == systemd.Swap && item.Get("contents") == nil && item.Get("contents_local") == nil {
		if filesystem, ok := indexBy("device", o.root.Get("storage", "filesystems"))[name.Path()]; ok {
			return ignition.Origin{At: filesystem}
		}
	}
	return o.find(o.units, string(name))
}
