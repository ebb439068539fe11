// Package preview writes a config as one plain Butane file, for a person to review.
//
// Butane's own items keep their comments. The keys that Butane lacks are gone from the file, so this package moves each
// of their comments to the generated item that it is about.
package preview

import (
	"maps"
	"slices"
	"strings"

	"github.com/fcos-prep/fcos-prep/internal/config/ignition"
	"github.com/fcos-prep/fcos-prep/internal/input/allow"
	"github.com/fcos-prep/fcos-prep/internal/input/spec"
	"github.com/fcos-prep/fcos-prep/internal/input/variable"
	"github.com/fcos-prep/fcos-prep/internal/syntax/yamldoc"
)

// Comments says where the comments of a spec's own keys go.
//
//   - A comment in an item of bind_mounts, gpus or accounts goes above what is generated from that item. If it was
//     written at one key of the item, it starts with that key.
//   - The opening comment of an included file goes above the file's first item.
//   - A comment on allow goes to the first item that needs what it accepts.
//   - Any other stays at the top, and starts with its key, such as vars.home.
type Comments struct {
	homes homes
	// above has the comments for each generated item, by the At of its origin.
	above map[*yamldoc.Node][]string
	// isPlaced has the comments that each home has been given.
	isPlaced map[placement]bool
	// openings has the opening comments that are still to be placed, by their file.
	openings map[string][]string
	// top has the paragraphs above the whole file.
	top []string
	// onAllow has the comments of the key allow.
	onAllow []string
	// foot is the comment at the end of the main file.
	foot string
}

type placement struct {
	home     *yamldoc.Node
	comments string
}

// PlaceComments sorts the comments of a config. files are its inputs, each after those that it includes. ownKeys are
// their top-level entries that are not Butane's sections.
func PlaceComments(files []*yamldoc.Document, ownKeys []yamldoc.Pair, generated *ignition.Config) *Comments {
	c := &Comments{
		homes: homesOf(ownKeys, generated), above: map[*yamldoc.Node][]string{}, openings: map[string][]string{},
		isPlaced: map[placement]bool{},
	}
	// hasOpening holds for each key whose comment is really the opening comment of its file.
	hasOpening := map[*yamldoc.Node]bool{}
	for _, file := range files {
		if len(file.Root.Entries()) > 0 {
			// Unless an empty line follows a file's opening comment, YAML gives that comment to the first key.
			hasOpening[file.Root.Pairs[0].Key] = file.Root.Comments.Head() == ""
			c.openings[file.Name] = []string{file.Root.Comments.Head()}
		}
	}
	for _, pair := range ownKeys {
		if file := pair.Key.Pos().File; hasOpening[pair.Key] {
			c.openings[file] = append(c.openings[file], pair.Key.Comments.Head())
		}
	}
	main := files[len(files)-1]
	for _, file := range files {
		switch {
		case file.Root == nil:
		case file == main:
			c.addParagraph(c.takeOpening(file.Name))
			c.foot = file.Root.Comments.Foot()
		default:
			c.openings[file.Name] = append(c.openings[file.Name], file.Root.Comments.Foot())
		}
	}
	for _, pair := range ownKeys {
		if hasOpening[pair.Key] {
			pair.Key = withoutHead(pair.Key)
		}
		c.placeSection(pair)
	}
	return c
}

func withoutHead(key *yamldoc.Node) *yamldoc.Node {
	bare := *key
	bare.Comments = bare.Comments.WithHead("")
	return &bare
}

func (c *Comments) takeOpening(file string) []string {
	opening := c.openings[file]
	delete(c.openings, file)
	return opening
}

func (c *Comments) addParagraph(comments []string) {
	if paragraph := joinLines(comments); paragraph != "" {
		c.top = append(c.top, paragraph)
	}
}

func joinLines(comments []string) string {
	return strings.Join(slices.DeleteFunc(slices.Clone(comments), func(text string) bool { return text == "" }), "\n")
}

func (c *Comments) placeSection(section yamldoc.Pair) {
	switch key := section.Key.Value; {
	case slices.Contains(spec.GeneratingKeys(), key):
		c.addParagraph(labelled(key, c.placeItems(section, nil)))
	case key == "allow":
		c.onAllow = slices.Concat(c.onAllow, section.Key.AllComments(), section.Value.AllComments())
	default:
		c.addParagraph(commentsByKey(section, ""))
	}
}

// placeItems places the comments of the items below a key. waiting are comments of the keys above, which go to the
// first item, as the key's own do. It returns them if there is no item.
func (c *Comments) placeItems(pair yamldoc.Pair, waiting []string) []string {
	waiting = slices.Concat(waiting, ownComments(pair.Key), ownComments(pair.Value))
	for _, inner := range pair.Value.Pairs {
		waiting = c.placeItems(inner, waiting)
	}
	for _, item := range pair.Value.Items {
		home, isOwn := c.homes.of(item, pair.Key.Value)
		comments := ownComments(item)
		prefix := ""
		if !isOwn {
			label := describe(item, pair.Key.Value)
			comments = labelled(label, comments)
			prefix = label + ", "
		}
		for _, inner := range item.Pairs {
			comments = append(comments, commentsByKey(inner, prefix)...)
		}
		if home == nil {
			waiting = labelled(pair.Key.Value, waiting)
		}
		c.place(home, item.Pos().File, joinLines(waiting))
		c.place(home, item.Pos().File, joinLines(comments))
		waiting = nil
	}
	return waiting
}

// place puts the comments of an item of a file above its home, or at the top if it has none.
// The copies of a repeated item may share a home, which gets their comments once.
func (c *Comments) place(home *yamldoc.Node, file, comments string) {
	if c.isPlaced[placement{home, comments}] {
		comments = ""
	}
	c.isPlaced[placement{home, comments}] = true
	if home == nil {
		c.addParagraph([]string{comments})
	} else if lines := joinLines(append(c.takeOpening(file), comments)); lines != "" {
		c.above[home] = append(c.above[home], lines)
	}
}

// ownComments returns the comments of a node, without those of the nodes inside it.
func ownComments(node *yamldoc.Node) []string {
	return []string{node.Comments.Head(), node.Comments.Line(), node.Comments.Foot()}
}

// commentsByKey returns all comments of an entry of a map, each labelled with the path of its key.
func commentsByKey(pair yamldoc.Pair, prefix string) []string {
	path := prefix + pair.Key.Value
	if pair.Value.Kind != yamldoc.Map {
		return labelled(path, append(pair.Key.AllComments(), pair.Value.AllComments()...))
	}
	comments := labelled(path, append(ownComments(pair.Key), ownComments(pair.Value)...))
	for _, inner := range pair.Value.Pairs {
		comments = append(comments, commentsByKey(inner, path+".")...)
	}
	return comments
}

// labelled returns comments in which the first line says what they are about. A line that accepts a finding has to
// stay as it is.
func labelled(label string, comments []string) []string {
	lines := strings.Split(joinLines(comments), "\n")
	first := slices.IndexFunc(lines, func(line string) bool { return line != "" && len(allow.Comments(line)) == 0 })
	if first >= 0 {
		label = strings.Join(strings.Fields(label), " ")
		lines[first] = "# " + label + ": " + strings.TrimSpace(strings.TrimPrefix(lines[first], "#"))
	}
	return lines
}

// describe names an item of a list by its first value, as in "memberships (core)".
func describe(item *yamldoc.Node, list string) string {
	name := item
	if len(item.Pairs) > 0 {
		name = item.Pairs[0].Value
	}
	if name.Text() == "" || variable.IsTemplate(name) {
		return list
	}
	return list + " (" + name.Text() + ")"
}

// Above returns the comments for a generated item. The last says why the item is there.
func (c *Comments) Above(origin ignition.Origin) []string {
	comments := c.above[origin.At]
	// Several items may share an origin.
	delete(c.above, origin.At)
	return append(comments, "# fcos-prep: "+origin.Why)
}

// addRemaining returns the whole config with the comments that belong to no generated item.
func (c *Comments) addRemaining(whole *yamldoc.Node) *yamldoc.Node {
	whole = new(*mapItemsOfSections(whole, func(item *yamldoc.Node) *yamldoc.Node {
		opening := joinLines(c.takeOpening(item.Pos().File))
		if opening == "" {
			return item
		}
		opened := *item
		opened.Comments = opened.Comments.WithHead(joinLines([]string{opening, item.Comments.Head()}))
		return &opened
	}))
	for _, file := range slices.Sorted(maps.Keys(c.openings)) {
		c.addParagraph(c.openings[file])
	}
	whole.Comments = yamldoc.NewComments(strings.Join(c.top, "\n#\n"), "", c.foot)
	return whole
}

// mapItemsOfSections changes each item of the lists such as storage.files.
func mapItemsOfSections(root *yamldoc.Node, change func(item *yamldoc.Node) *yamldoc.Node) *yamldoc.Node {
	return root.MapValues(func(section yamldoc.Pair) *yamldoc.Node {
		return section.Value.MapValues(func(list yamldoc.Pair) *yamldoc.Node { return list.Value.MapItems(change) })
	})
}
