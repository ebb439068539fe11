package expand

import (
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/fcos-prep/fcos-prep/internal/finding"
	"github.com/fcos-prep/fcos-prep/internal/syntax/jsonschema"
	"github.com/fcos-prep/fcos-prep/internal/syntax/paths"
	"github.com/fcos-prep/fcos-prep/internal/syntax/yamldoc"
)

// LocalFiles reads the files that a config names under local and its like.
type LocalFiles interface {
	// Read returns nil for a file that cannot be read, which is Butane's to report.
	Read(name string) *yamldoc.Document
	// FilesOfTree returns the files of an item of trees, as items of files.
	FilesOfTree(tree *yamldoc.Node) []*yamldoc.Node
}

// Text is a value that reaches the node as it was written.
type Text struct {
	// Node has the text. For a local file, it stands where the file is named, and has it as Embedded.
	Node *yamldoc.Node
	// File is the path on the node if the text is a file's contents, and else empty.
	File string
}

// Joined is a config whose local files are expanded.
type Joined struct {
	Tree *yamldoc.Node
	// Embeds are the local files that have a ${, each as the node that names it.
	Embeds []*yamldoc.Node
	// Texts are the contents of all files and units, and each other value that has a ${.
	Texts []Text
}

// Locals puts the text of each local file that is marked for expansion in the place of its name. It takes the joined
// config, so that a file which an override has replaced is never read. Marked trees must be spelled out before.
func (e *Expander) Locals(tree *yamldoc.Node, schema *jsonschema.Schema, files LocalFiles) Joined {
	w := localWalk{Expander: e, files: files, filesSchema: schema.Property("storage").Property("files").Items}
	w.joined.Tree = w.value(tree, place{schema: schema})
	return w.joined
}

type localWalk struct {
	*Expander
	files       LocalFiles
	filesSchema *jsonschema.Schema
	joined      Joined
	// inChild is set inside the reference to a child config, whose texts are another spec's business.
	// isPrivate is set inside a file whose lines no finding may show.
	inChild, isPrivate bool
}

func (w *localWalk) value(node *yamldoc.Node, at place) *yamldoc.Node {
	switch {
	case node.Kind == yamldoc.List && at.wants(jsonschema.Array):
		return mapItems(node, func(item *yamldoc.Node) *yamldoc.Node { return w.value(item, at.item()) })
	case node.Kind == yamldoc.Map:
		return w.item(node, at.inside(node, (*yamldoc.Node).Text))
	case w.inChild && at.key == "inline":
	case at.isContents():
		w.joined.Texts = append(w.joined.Texts, Text{node, at.file})
	case strings.Contains(node.Value, "${"):
		w.joined.Texts = append(w.joined.Texts, Text{Node: node})
	}
	return node
}

func (w *localWalk) item(node *yamldoc.Node, at place) *yamldoc.Node {
	defer func(inChild, isPrivate bool) { w.inChild, w.isPrivate = inChild, isPrivate }(w.inChild, w.isPrivate)
	w.inChild = w.inChild || at.key == "config"
	w.isPrivate = w.isPrivate || at.key == "key_file" || paths.IsPrivateMode(node.Get("mode").Text())
	node = mapValues(node, at, w.value)
	switch {
	case at.key == "trees":
		if node.Get("local") != nil && node.Get("local").Expand == yamldoc.ExpandUnset {
			for _, file := range w.files.FilesOfTree(node) {
				w.value(file, place{key: "files", schema: w.filesSchema})
			}
		}
		return node
	case at.key == "users":
		return w.withKeys(node)
	case node.Get("contents_local") != nil:
		return w.withText(node, "contents_local", "contents", at.file)
	case node.Get("local") != nil && at.schema.Property("inline") != nil:
		return w.withText(node, "local", "inline", at.file)
	}
	return node
}

// withText returns an item with its expanded file under textKey, in place of the name under nameKey.
func (w *localWalk) withText(item *yamldoc.Node, nameKey, textKey, file string) *yamldoc.Node {
	expanded := w.expanded(item.Get(nameKey), file)
	// Butane refuses an item that has both keys.
	if expanded == nil || !item.Get(textKey).IsNull() {
		return item
	}
	item = item.With(nameKey, nil).With(textKey, expanded)
	item.Style = yamldoc.Plain
	return item
}

// withKeys returns a user with the lines of its expanded key files among its other keys.
func (w *localWalk) withKeys(user *yamldoc.Node) *yamldoc.Node {
	const namesKey, keysKey = "ssh_authorized_keys_local", "ssh_authorized_keys"
	names := user.Get(namesKey)
	var kept, keys []*yamldoc.Node
	for _, name := range names.Elements() {
		expanded := w.expanded(name, "")
		if expanded == nil {
			kept = append(kept, name)
			continue
		}
		for line := range strings.FieldsFuncSeq(expanded.Value, func(r rune) bool { return r == '\n' || r == '\r' }) {
			keys = append(keys,
				&yamldoc.Node{Kind: yamldoc.Scalar, Tag: yamldoc.String, Value: line, Position: name.Position})
		}
	}
	written := user.Get(keysKey)
	if len(kept) == len(names.Elements()) || (!written.IsNull() && written.Kind != yamldoc.List) {
		return user
	}
	user = user.Replacing(keysKey, names.WithItems(slices.Concat(written.Elements(), keys)))
	if len(kept) == 0 {
		return user.With(namesKey, nil)
	}
	return user.Replacing(namesKey, names.WithItems(kept))
}

// expanded returns the text of a local file with its variables replaced, or nil if Butane is to embed it as it is.
func (w *localWalk) expanded(name *yamldoc.Node, file string) *yamldoc.Node {
	isMarked := name.Expand == yamldoc.ExpandOn
	if !isMarked && (w.inChild || w.Vars.IsEmpty()) {
		return nil
	}
	doc := w.files.Read(name.Text())
	if doc == nil {
		return nil
	}
	// A NUL tells a binary file. UTF-16 has them too.
	if strings.Contains(doc.Text, "\x00") {
		isUTF16 := strings.HasPrefix(doc.Text, "\xff\xfe") || strings.HasPrefix(doc.Text, "\xfe\xff")
		if isMarked && isUTF16 && strings.Contains(doc.Text, "$\x00{") {
			w.reportNotUTF8(name)
		}
		return nil
	}
	doc.Private = w.isPrivate
	text := &yamldoc.Node{
		Kind: yamldoc.Scalar, Tag: yamldoc.String, Style: yamldoc.Literal, Value: doc.Text, Embedded: doc,
		Position: name.Position, Comments: name.Comments, Expand: name.Expand,
	}
	isTemplate := strings.Contains(doc.Text, "${")
	if isTemplate {
		w.joined.Embeds = append(w.joined.Embeds, text)
	}
	if !isMarked || !isTemplate {
		w.joined.Texts = append(w.joined.Texts, Text{text, file})
		return nil
	}
	if !utf8.ValidString(doc.Text) {
		w.reportNotUTF8(name)
		return nil
	}
	w.checkDirectives(text)
	expanded, _ := w.text(text, file)
	w.joined.Texts = append(w.joined.Texts, Text{expanded, file})
	return expanded
}

func (w *localWalk) reportNotUTF8(name *yamldoc.Node) {
	w.Findings.Add(finding.InvalidValue, name.Pos(), "%s cannot be expanded, as it is not UTF-8", name.Describe()).
		Hint("save the file as UTF-8, or name it without expand: true")
}
