package diff

import (
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/fcos-prep/fcos-prep/internal/cli/report"
	"github.com/fcos-prep/fcos-prep/internal/config/coreos"
	"github.com/fcos-prep/fcos-prep/internal/config/secret"
	"github.com/fcos-prep/fcos-prep/internal/finding"
	"github.com/fcos-prep/fcos-prep/internal/pipeline"
	"github.com/fcos-prep/fcos-prep/internal/syntax/yamldoc"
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

// describe returns the text of each item of a config, by its name. It works on
// the JSON, not on our model of it, so that no field goes uncompared.
func describe(config *pipeline.Result, hidden secrets) (map[string]string, error) {
	d := describer{hidden: hidden}
	d.config(yamldoc.ParseJSON(config.Ignition))
	return d.finish()
}

func (d *describer) config(root *yamldoc.Node) {
	for _, section := range sorted(root) {
		for _, part := range sorted(section.Value) {
			location := section.Key.Value + "." + part.Key.Value
			if list, byItem := itemLists[location]; byItem {
				for _, item := range part.Value.Items {
					d.item(list.noun+" "+item.Get(list.key).Text(), item)
				}
			} else {
				d.write("settings "+section.Key.Value, part.Key.Value, part.Value)
			}
		}
	}
}

type describer struct {
	// within ends the name of each item, and isPrivate says that the present one is a file that others cannot read.
	within    string
	isPrivate bool
	// depth counts the configs that the present one is a child of.
	depth  int
	hidden secrets
	lines  []line
	err    error
}

// line is a setting of an item, or a block of its contents.
type line struct {
	item, key, text string
}

func sorted(node *yamldoc.Node) []yamldoc.Pair {
	return slices.SortedFunc(slices.Values(node.Entries()), func(a, b yamldoc.Pair) int {
		return strings.Compare(a.Key.Value, b.Key.Value)
	})
}

func (d *describer) item(name string, item *yamldoc.Node) {
	d.isPrivate = secret.IsPrivateMode(item.Get("mode").Text())
	defer func() { d.isPrivate = false }()
	for _, pair := range sorted(item) {
		switch key := pair.Key.Value; {
		case key == "overwrite" && pair.Value.Text() != "true":
		case key == "dropins":
			for _, dropin := range pair.Value.Items {
				d.write(name+" drop-in "+dropin.Get("name").Text(), "", dropin)
			}
		default:
			d.write(name, key, pair.Value)
		}
	}
	// Ignition's default for a file that it creates.
	if item.Get("contents", "source") != nil && item.Get("mode").IsNull() {
		d.lines = append(d.lines, line{name + d.within, "mode", "mode: 0644\n"})
	}
}

func (d *describer) write(item, key string, value *yamldoc.Node) {
	add := func(text string) { d.lines = append(d.lines, line{item + d.within, key, text}) }
	switch {
	case value.IsNull(), strings.HasSuffix(key, "compression"):
	case value.Kind == yamldoc.List:
		for i, element := range value.Items {
			if element.Kind == yamldoc.Scalar || key == "append" {
				d.write(item, key, element)
			} else {
				d.write(item, fmt.Sprintf("%s[%d]", key, i), element)
			}
		}
	case value.Kind == yamldoc.Map:
		for _, pair := range sorted(value) {
			if pair.Key.Value == "source" && strings.HasPrefix(pair.Value.Text(), "data:") {
				add(d.block(key, d.decode(value)))
			} else {
				d.write(item, strings.TrimPrefix(key+"."+pair.Key.Value, "."), pair.Value)
			}
		}
	case key == "contents":
		add(d.block(key, value.Value))
	case key == "mode":
		mode, _ := strconv.Atoi(value.Value)
		add(fmt.Sprintf("mode: %04o\n", mode))
	// A hash would let a short secret be guessed, and kubectl keeps a copy of the whole object in that annotation.
	case key == "passwordHash", strings.Contains(key, "httpHeaders") && strings.HasSuffix(key, ".value"),
		strings.HasSuffix(key, "verification.hash") && (d.isPrivate || strings.Contains(key, "keyFile")),
		strings.HasSuffix(key, "last-applied-configuration"):
		add(key + ": " + report.Printable(d.hidden.name(value.Value)) + "\n")
	default:
		add(key + ": " + report.Printable(secret.Replace(value.Value, d.hidden.name)) + "\n")
	}
}

func (d *describer) decode(resource *yamldoc.Node) string {
	data, err := coreos.DecodeDataURL(resource.Get("source").Text(), resource.Get("compression").Text(),
		yamldoc.MaxSize)
	d.err = errors.Join(d.err, err)
	return string(data)
}

func (d *describer) block(key, contents string) string {
	switch {
	case d.hidden != nil && (d.isPrivate || strings.HasSuffix(key, "keyFile")):
		return key + ": " + d.hidden.name(contents) + "\n"
	case d.hidden != nil && strings.Contains(contents, `"ignition"`):
		contents = d.child(contents)
	case !utf8.ValidString(contents) || strings.Contains(contents, "\x00"):
		return fmt.Sprintf("%s: %d bytes of binary data, sha256 %x\n",
			key, len(contents), sha256.Sum256([]byte(contents)))
	}
	var text strings.Builder
	text.WriteString(key + ":\n")
	for contentLine := range strings.Lines(secret.Replace(contents, d.hidden.name)) {
		contentLine, ended := strings.CutSuffix(contentLine, "\n")
		text.WriteString("  " + report.Printable(contentLine) + "\n")
		if !ended {
			text.WriteString("(no newline at the end)\n")
		}
	}
	return text.String()
}

// finish puts each item's settings in one order, with its contents last.
func (d *describer) finish() (map[string]string, error) {
	rank := func(l line) int { return slices.Index([]string{"contents", "append"}, l.key) }
	slices.SortStableFunc(d.lines, func(a, b line) int {
		return cmp.Or(rank(a)-rank(b), strings.Compare(a.key, b.key))
	})
	texts := map[string][]string{}
	for _, l := range d.lines {
		texts[l.item] = append(texts[l.item], l.text)
	}
	items := map[string]string{}
	for item, parts := range texts {
		items[item] = strings.Join(parts, "")
	}
	return items, d.err
}

// child returns an Ignition config within another as its items, since its own text would show its secrets.
func (d *describer) child(text string) string {
	const deepest = 16
	root := yamldoc.Parse("", []byte(text), new(finding.List)).Root
	if root.Get("ignition") == nil {
		return text
	}
	inner := describer{hidden: d.hidden, depth: d.depth + 1}
	if inner.depth <= deepest && strings.HasPrefix(root.Get("ignition", "version").Text(), "3.") {
		inner.config(root)
	}
	items, err := inner.finish()
	if err != nil || len(items) == 0 {
		return d.hidden.name(text) + "\n"
	}
	var described strings.Builder
	for _, name := range slices.Sorted(maps.Keys(items)) {
		described.WriteString(name + "\n  " + strings.ReplaceAll(strings.TrimSuffix(items[name], "\n"), "\n", "\n  ") +
			"\n")
	}
	return described.String()
}
