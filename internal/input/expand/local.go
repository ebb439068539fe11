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

// LocalFiles reads the files that a config names under local, contents_local and ssh_authorized_keys_local.
type LocalFiles interface {
	// Read returns nil for a file that cannot be read, which is Butane's to report.
	Read(name string) *yamldoc.Document
	// FilesOfTree returns the files of an item of trees, as items of files.
	FilesOfTree(tree *yamldoc.Node) []*yamldoc.Node
}

// Text is a value in its final form, for CheckUnexpanded to look at.
type Text struct {
	// Node has the text. For a local file, it stands where the file is named, and its Embedded is the file.
	Node *yamldoc.Node
	// File is the path on the node if the text is a file's contents, and else empty.
	File string
}

// Joined is a config whose local files are expanded.
type Joined struct {
	Tree *yamldoc.Node
	// Embeds has a node, as in Text, for each local file that holds a ${.
	Embeds []*yamldoc.Node
	// Texts are the contents of all files and units, and each other value that has a ${.
	Texts []Text
}

// Locals expands each local file that is marked for it, and puts the text into the config in place of the file's name.
//
// It takes the joined config, so that a file which an override has replaced is never read. The caller must already
// have turned each marked tree into items of files.
func (e *Expander) Locals(tree *yamldoc.Node, schema *jsonschema.Schema, files LocalFiles) Joined {
	w := localWalk{Expander: e, files: files, fileSchema: schema.Property("storage").Property("files").Items}
	w.joined.Tree = w.value(tree, place{schema: schema})
	return w.joined
}

// localWalk is one run of Locals.
type localWalk struct {
	*Expander
	files LocalFiles
	// fileSchema describes an item of storage.files.
	fileSchema *jsonschema.Schema
	joined     Joined
}

// value returns a node with the local files below it expanded, and collects its texts.
func (w *localWalk) value(node *yamldoc.Node, at place) *yamldoc.Node {
	switch {
	case node.Kind == yamldoc.List && at.wants(jsonschema.Array):
		return node.MapItems(func(item *yamldoc.Node) *yamldoc.Node { return w.value(item, at.item()) })
	case node.Kind == yamldoc.Map:
		return w.entries(node, at.inside(node, (*yamldoc.Node).Text))
	case at.isChildText():
		// The text of a child config is not collected.
	case at.isContents():
		w.joined.Texts = append(w.joined.Texts, Text{Node: node, File: at.file})
	case strings.Contains(node.Value, "${"):
		w.joined.Texts = append(w.joined.Texts, Text{Node: node})
	}
	return node
}

// entries is value for a map, which may name local files itself.
func (w *localWalk) entries(node *yamldoc.Node, at place) *yamldoc.Node {
	at.isPrivate = at.isPrivate || at.key == "key_file" || paths.IsPrivateMode(node.Get("mode").Text())
	node = mapValues(node, at, w.value)
	switch {
	case at.key == "trees":
		w.collectTextsOfTree(node, at)
	case at.key == "users":
		return w.withSSHKeys(node, at)
	case node.Get("contents_local") != nil:
		return w.withText(node, "contents_local", "contents", at)
	case node.Get("local") != nil && at.schema.Property("inline") != nil:
		return w.withText(node, "local", "inline", at)
	}
	return node
}

// collectTextsOfTree collects the files of a tree that has no expand key, so that a forgotten key is reported.
func (w *localWalk) collectTextsOfTree(tree *yamldoc.Node, at place) {
	if name := tree.Get("local"); name != nil && name.Expand == yamldoc.ExpandUnset {
		for _, file := range w.files.FilesOfTree(tree) {
			w.value(file, at.below("files", w.fileSchema))
		}
	}
}

// withText returns an item with its expanded file under textKey, in place of the name under nameKey.
func (w *localWalk) withText(item *yamldoc.Node, nameKey, textKey string, at place) *yamldoc.Node {
	expanded := w.expandFile(item.Get(nameKey), at)
	// Butane refuses an item that has both keys.
	if expanded == nil || !item.Get(textKey).IsNull() {
		return item
	}
	item = item.With(nameKey, nil).With(textKey, expanded)
	item.Style = yamldoc.Plain
	return item
}

// withSSHKeys returns a user whose expanded key files have moved from ssh_authorized_keys_local to
// ssh_authorized_keys, with one item for each line.
func (w *localWalk) withSSHKeys(user *yamldoc.Node, at place) *yamldoc.Node {
	const namesKey = "ssh_authorized_keys_local"
	const keysKey = "ssh_authorized_keys"
	names := user.Get(namesKey)
	var keptNames, keys []*yamldoc.Node
	for _, name := range names.Elements() {
		expanded := w.expandFile(name, at)
		if expanded == nil {
			keptNames = append(keptNames, name)
			continue
		}
		for line := range strings.FieldsFuncSeq(expanded.Value, func(r rune) bool { return r == '\n' || r == '\r' }) {
			keys = append(keys,
				&yamldoc.Node{Kind: yamldoc.Scalar, Tag: yamldoc.String, Value: line, Position: name.Position})
		}
	}
	written := user.Get(keysKey)
	noneIsExpanded := len(keptNames) == len(names.Elements())
	butaneRefuses := !written.IsNull() && written.Kind != yamldoc.List
	if noneIsExpanded || butaneRefuses {
		return user
	}
	user = user.Replacing(keysKey, names.WithItems(slices.Concat(written.Elements(), keys)))
	if len(keptNames) == 0 {
		return user.With(namesKey, nil)
	}
	return user.Replacing(namesKey, names.WithItems(keptNames))
}

// expandFile returns the text of a local file with its variables replaced, or nil if Butane is to embed it as it is.
// A file that is not marked for expansion is read too, to collect its text for CheckUnexpanded.
func (w *localWalk) expandFile(name *yamldoc.Node, at place) *yamldoc.Node {
	isMarked := name.Expand == yamldoc.ExpandOn
	if !isMarked && (at.inChild || w.Vars.IsEmpty()) {
		return nil
	}
	doc := w.files.Read(name.Text())
	if doc == nil {
		return nil
	}
	isBinary := strings.Contains(doc.Text, "\x00")
	if isBinary {
		if isMarked && isUTF16Template(doc.Text) {
			w.reportNotUTF8(name)
		}
		return nil
	}
	doc.Private = at.isPrivate
	text := &yamldoc.Node{
		Kind: yamldoc.Scalar, Tag: yamldoc.String, Style: yamldoc.Literal, Value: doc.Text, Embedded: doc,
		Position: name.Position, Comments: name.Comments, Expand: name.Expand,
	}
	isTemplate := strings.Contains(doc.Text, "${")
	if isTemplate {
		w.joined.Embeds = append(w.joined.Embeds, text)
	}
	if !isMarked || !isTemplate {
		w.joined.Texts = append(w.joined.Texts, Text{Node: text, File: at.file})
		return nil
	}
	if !utf8.ValidString(doc.Text) {
		w.reportNotUTF8(name)
		return nil
	}
	expanded, _ := w.text(text, "local", at.file)
	w.joined.Texts = append(w.joined.Texts, Text{Node: expanded, File: at.file})
	return expanded
}

// isUTF16Template reports whether a text that looks binary is UTF-16, with a ${ in it.
func isUTF16Template(text string) bool {
	hasByteOrderMark := strings.HasPrefix(text, "\xff\xfe") || strings.HasPrefix(text, "\xfe\xff")
	return hasByteOrderMark && strings.Contains(text, "$\x00{")
}

func (w *localWalk) reportNotUTF8(name *yamldoc.Node) {
	w.Findings.Add(finding.InvalidValue, name.Pos(), "%s cannot be expanded, as it is not UTF-8", name.Describe()).
		Hint("save the file as UTF-8, or name it without expand: true")
}
