package preview

import (
	"github.com/fcos-prep/fcos-prep/internal/config/ignition"
	"github.com/fcos-prep/fcos-prep/internal/emit"
	"github.com/fcos-prep/fcos-prep/internal/syntax/systemd"
	"github.com/fcos-prep/fcos-prep/internal/syntax/yamldoc"
)

// homes says where the comments of a spec's item go. The home of an item is the generated item that stands for it in
// the preview, such as the mount unit for an item of bind_mounts. A home is known by the At of its origin.
type homes struct {
	// bySource has the first generated item that was made from a node of the spec, or its mount unit if it has one.
	bySource map[*yamldoc.Node]*yamldoc.Node
	// shared has, by the key of a list, the generated file that serves all items of that list.
	shared map[string]*yamldoc.Node
	// gpuEntries is how many items gpus has in all files.
	gpuEntries int
}

const gpusKey = "gpus"

// accountLists are the keys of the lists below accounts.
var accountLists = []string{"memberships", "rootless", "users", "groups", "system_users", "system_groups"}

func homesOf(ownKeys []yamldoc.Pair, generated *ignition.Config) homes {
	h := homes{bySource: map[*yamldoc.Node]*yamldoc.Node{}, shared: map[string]*yamldoc.Node{}}
	isInGPUs := map[*yamldoc.Node]bool{}
	for _, section := range ownKeys {
		if section.Key.Value == gpusKey {
			markTree(section.Value, isInGPUs)
			h.gpuEntries += len(section.Value.Items)
		}
	}
	for _, group := range generated.Groups {
		setOnce(h.bySource, group.Source, group.At)
	}
	for _, user := range generated.Users {
		setOnce(h.bySource, user.Source, user.At)
	}
	for _, entry := range generated.Entries {
		setOnce(h.bySource, entry.Source, entry.At)
		if emit.ChangesAccounts(entry.Path) {
			for _, list := range accountLists {
				setOnce(h.shared, list, entry.At)
			}
		} else if isInGPUs[entry.Source] && entry.Contents != nil {
			setOnce(h.shared, gpusKey, entry.At)
		}
	}
	for _, unit := range generated.Units {
		setOnce(h.bySource, unit.Source, unit.At)
		if unit.Name.Type() == systemd.Mount {
			h.bySource[unit.Source] = unit.At
		}
	}
	return h
}

func setOnce[K comparable](homes map[K]*yamldoc.Node, key K, home *yamldoc.Node) {
	if homes[key] == nil {
		homes[key] = home
	}
}

func markTree(node *yamldoc.Node, marks map[*yamldoc.Node]bool) {
	marks[node] = true
	for _, item := range node.Items {
		markTree(item, marks)
	}
	for _, pair := range node.Pairs {
		markTree(pair.Value, marks)
	}
}

// of returns the generated item for an item of a list, or nil. isOwn says that it was made from this item alone, so
// that a reader sees what a comment above it is about.
func (h homes) of(item *yamldoc.Node, list string) (home *yamldoc.Node, isOwn bool) {
	shared := h.shared[list]
	if list == gpusKey {
		return shared, shared != nil && h.gpuEntries == 1
	}
	// The source of an account is its name.
	sources := []*yamldoc.Node{item}
	for _, pair := range item.Pairs {
		sources = append(sources, pair.Value)
	}
	for _, source := range sources {
		if own := h.bySource[source]; own != nil {
			return own, own != shared
		}
	}
	return shared, false
}
