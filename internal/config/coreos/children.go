package coreos

import (
	"encoding/json"
	"errors"
	"slices"
	"strings"

	ignitionerrors "github.com/coreos/ignition/v2/config/shared/errors"
	"github.com/coreos/ignition/v2/config/v3_6"
	"github.com/coreos/ignition/v2/config/v3_6/types"

	"github.com/coreos/ignition/v2/config"

	"github.com/fcos-prep/fcos-prep/internal/config/ignition"
	"github.com/fcos-prep/fcos-prep/internal/finding"
	"github.com/fcos-prep/fcos-prep/internal/syntax/yamldoc"
)

// maxGenerations is how deep children are followed. What lies deeper counts as not seen.
const maxGenerations = 16

// layer is a config, and the input that says where its items are.
type layer struct {
	raw  types.Config
	tree *yamldoc.Node
	// merged are the layers that this one was merged from, in order. It is nil for a config as it was written.
	merged []layer
}

// parts returns the configs, as they were written, that make up the layer.
func (l layer) parts() []layer {
	if l.merged == nil {
		return []layer{l}
	}
	return l.merged
}

// decodeParts gives the config of a merged layer its Parts. Their findings were reported with the whole.
func (l layer) decodeParts(config *ignition.Config, filesDir string) {
	if l.merged == nil {
		return
	}
	config.Parts = func() (parts []*ignition.Config) {
		d := newDecoder(filesDir, new(finding.List))
		for _, part := range l.merged {
			parts = append(parts, d.config(part.raw, part.tree))
		}
		return parts
	}
}

// under returns what Ignition makes of the layer with a child merged into it.
//
// Ignition's merge is slow for each item that it copies, so the files and units that the child does not name go around
// it.
func (l layer) under(child layer) layer {
	parts := slices.Concat(l.parts(), child.parts())
	named, theirs := map[string]bool{}, child.raw.Storage
	for _, file := range theirs.Files {
		named[file.Path] = true
	}
	for _, directory := range theirs.Directories {
		named[directory.Path] = true
	}
	for _, link := range theirs.Links {
		named[link.Path] = true
	}
	for _, unit := range child.raw.Systemd.Units {
		named[unit.Name] = true
	}
	files := setAside(&l.raw.Storage.Files, func(file *types.File) bool { return !named[file.Path] })
	units := setAside(&l.raw.Systemd.Units, func(unit *types.Unit) bool { return !named[unit.Name] })
	merged := v3_6.Merge(l.raw, child.raw)
	merged.Storage.Files, merged.Systemd.Units = append(files, merged.Storage.Files...),
		append(units, merged.Systemd.Units...)
	return layer{merged, overlay(l.tree, child.tree), parts}
}

// setAside takes the items that match out of a list, whose array it leaves as it is.
func setAside[T any](list *[]T, matches func(*T) bool) []T {
	aside := make([]T, 0, len(*list)+1)
	var rest []T
	for i := range *list {
		if item := &(*list)[i]; matches(item) {
			aside = append(aside, *item)
		} else {
			rest = append(rest, *item)
		}
	}
	*list = rest
	return aside
}

// Node returns the config that the node gets: this one with the children that are embedded in it.
// readsSpec2 says that the system's Ignition converts older configs.
func (t *Translation) Node(filesDir string, readsSpec2 bool, findings *finding.List) *ignition.Config {
	if t.parent == nil {
		return t.Config
	}
	f := family{decoder: newDecoder(filesDir, findings), readsSpec2: readsSpec2}
	whole := f.render(*t.parent, 0)
	node := f.config(whole.raw, whole.tree)
	whole.decodeParts(node, filesDir)
	node.Partial, node.ReplacedAt = f.partial, t.Config.ReplacedAt
	if node.ReplacedAt != nil {
		node.Discarded, node.Embeds = t.Config, slices.Concat(node.Embeds, t.Config.Embeds)
	}
	return node
}

// family follows the references of one config.
type family struct {
	*decoder
	readsSpec2 bool
	// partial says that some child cannot be seen.
	partial bool
}

// render takes the steps of Ignition's RenderConfig: a replacement stands alone, and each child beats what is before
// it.
func (f *family) render(parent layer, generation int) layer {
	references, at := parent.raw.Ignition.Config, parent.tree.Near("ignition").Near("config")
	if references.Replace.Source != nil {
		return f.child(references.Replace, at.Near("replace"), generation)
	}
	parent.raw.Ignition.Config.Merge = nil
	for i, reference := range references.Merge {
		parent = parent.under(f.child(reference, at.Near("merge").Item(i), generation))
	}
	return parent
}

// child returns a child with its own children, or an empty config for one that cannot be seen.
func (f *family) child(reference types.Resource, at *yamldoc.Node, generation int) layer {
	text := f.text(reference, at, "")
	if text.WrongHash != nil {
		f.findings.Add(finding.HashDiffers, text.WrongHash.Pos(),
			"the child does not have this hash, so Ignition fails").
			Hint("give the hash of the uncompressed child, or drop verification")
	}
	var child layer
	if text.URL != "" || f.room < 0 || generation >= maxGenerations || !f.accepts(text) ||
		json.Unmarshal([]byte(text.Data), &child.raw) != nil {
		f.partial = true
		return layer{}
	}
	child.tree = yamldoc.ParseJSON([]byte(text.Data))
	child.tree.PlaceWithin(text.At)
	return f.render(child, generation+1)
}

// accepts reports whether a child is a config that we can read, and says so if Ignition cannot.
func (f *family) accepts(text ignition.Text) bool {
	_, problems, err := config.Parse([]byte(text.Data))
	if err == nil {
		return true
	}
	root := yamldoc.Parse("", []byte(text.Data), new(finding.List)).Root
	refuse := func(format string, args ...any) *finding.Draft {
		// A later step may fill a placeholder in.
		isPlaceholder := strings.HasPrefix(text.Data, "$") || strings.HasPrefix(text.Data, "{{")
		return f.findings.Add(finding.ChildInvalid, text.At.Pos(), format, args...).AdviceIf(isPlaceholder)
	}
	version := root.Get("ignition", "version").Text()
	isOlder := strings.HasPrefix(version, "2.") || root.Get("ignitionVersion") != nil
	switch {
	case f.readsSpec2 && (isOlder || strings.HasPrefix(text.Data, "#")):
	case strings.HasPrefix(text.Data, "\ufeff") || strings.HasPrefix(text.Data, "\xff\xfe"):
		refuse("this child starts with a byte order mark, which Ignition does not read").
			Hint("save it as UTF-8 without one; PowerShell's > writes UTF-16")
	case root.Get("variant") != nil || len(root.Entries()) > 0 && strings.TrimSpace(text.Data)[0] != '{':
		refuse("this child is still Butane, and Ignition reads only JSON").
			Hint("render it first and name the .ign file, or list it under include")
	case isOlder:
		refuse("this child has Ignition spec 2, which the system no longer reads").Hint("render it anew with spec 3")
	case errors.Is(err, ignitionerrors.ErrUnknownVersion):
		refuse("this child has the unknown version %q", version).Hint("use one from 3.0.0 to 3.6.0").
			AdviceIf(version > "3.6" && version < "4")
	default:
		cause := err.Error()
		for _, problem := range slices.Backward(problems.Entries) {
			if problem.Kind.IsFatal() {
				cause = problem.Message + strings.TrimSuffix(" at "+problem.Context.String(), " at $")
			}
		}
		refuse("Ignition cannot read this child: %s", cause).Hint("check it alone, with fcos-prep --check")
	}
	return false
}

// overlay returns a tree in which each key and item leads to the child's place if the child has one.
// It only says where things are: what they mean is settled by Ignition's merge.
func overlay(parent, child *yamldoc.Node) *yamldoc.Node {
	switch {
	case child.IsNull():
		return parent
	case parent == nil || parent.Kind != child.Kind || child.Kind == yamldoc.Scalar || child.Get("source") != nil:
		return child
	case child.Kind == yamldoc.List:
		return overlayItems(parent, child)
	}
	both := *child
	both.Pairs = nil
	for _, pair := range child.Pairs {
		both.Pairs = append(both.Pairs, yamldoc.Pair{Key: pair.Key,
			Value: overlay(parent.Get(pair.Key.Value), pair.Value)})
	}
	for _, pair := range parent.Pairs {
		if child.Get(pair.Key.Value) == nil {
			both.Pairs = append(both.Pairs, pair)
		}
	}
	return &both
}

func overlayItems(parent, child *yamldoc.Node) *yamldoc.Node {
	identity := func(item *yamldoc.Node) string { return item.Near("name", "device", "path", "label").Text() }
	both, others := *parent, map[string]*yamldoc.Node{}
	for _, item := range child.Items {
		others[identity(item)] = item
	}
	delete(others, "")
	both.Items = slices.Clone(parent.Items)
	for i, item := range parent.Items {
		if other := others[identity(item)]; other != nil {
			both.Items[i] = overlay(item, other)
			delete(others, identity(item))
		}
	}
	for _, item := range child.Items {
		if identity(item) == "" || others[identity(item)] != nil {
			both.Items = append(both.Items, item)
		}
	}
	return &both
}
