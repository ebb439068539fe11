package override

import (
	"slices"

	"github.com/fcos-prep/fcos-prep/internal/syntax/yamldoc"
)

// container is a map or a list of one file. Its node is a copy, and so may be changed.
type container struct {
	file int
	node *yamldoc.Node
}

// makeEditable replaces a map or a list by a shallow copy, and returns the copy.
func makeEditable(node **yamldoc.Node) *yamldoc.Node {
	changed := **node
	changed.Pairs = slices.Clone(changed.Pairs)
	changed.Items = slices.Clone(changed.Items)
	*node = &changed
	return &changed
}

// slot points to one value in a container, so that the value can be replaced. To remove the value, set it to nil:
// the function that made the slot drops the nil entries before it returns.
type slot struct {
	file int
	// key is the key that has the value, or that has the list with the value.
	key   string
	value **yamldoc.Node
}

// slotGroups groups slots by a name, and keeps the names in the order of their first use.
// Slots must be added in the order of the files.
type slotGroups struct {
	names  []string
	byName map[string][]slot
}

func (g *slotGroups) add(name string, s slot) {
	if g.byName == nil {
		g.byName = map[string][]slot{}
	}
	if g.byName[name] == nil {
		g.names = append(g.names, name)
	}
	g.byName[name] = append(g.byName[name], s)
}

// shared yields each group that has slots from more than one file, with its name.
func (g *slotGroups) shared(yield func(string, []slot) bool) {
	for _, name := range g.names {
		group := g.byName[name]
		isShared := group[0].file != group[len(group)-1].file
		if isShared && !yield(name, group) {
			return
		}
	}
}

// makeAllEditable turns the value of each slot into a container.
func makeAllEditable(group []slot) []container {
	containers := make([]container, len(group))
	for i, s := range group {
		containers[i] = container{s.file, makeEditable(s.value)}
	}
	return containers
}

// allValues reports whether the value of every slot passes a test.
func allValues(group []slot, test func(*yamldoc.Node) bool) bool {
	return !slices.ContainsFunc(group, func(s slot) bool { return !test(*s.value) })
}

func isMap(node *yamldoc.Node) bool { return node.Kind == yamldoc.Map }

func isList(node *yamldoc.Node) bool { return node.Kind == yamldoc.List }
