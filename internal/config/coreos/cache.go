package coreos

import (
	"bytes"
	"crypto/sha256"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	omitting "github.com/clarketm/json"
	baseutil "github.com/coreos/butane/base/util"
	"github.com/coreos/ignition/v2/config/v3_6/types"
	"github.com/coreos/vcontext/path"

	"github.com/fcos-prep/fcos-prep/internal/finding"
	"github.com/fcos-prep/fcos-prep/internal/syntax/yamldoc"
)

// Cache spares Butane the configs that differ only in the texts of files and units, as the nodes
// of a role do. It serves one goroutine and one set of options. A nil one keeps nothing.
type Cache struct {
	// forms holds nil for a shape that was seen once.
	forms     map[[sha256.Size]byte]*form
	size      int
	additions []addition
}

// form is Butane's output for a config with a blank for each text. It is empty if Butane had something to say.
type form struct {
	// pieces are the JSON before, between and after the blanks, and order says which text goes into each.
	pieces [][]byte
	order  []int
	// valid are the units of the last config, which need no second look.
	valid []types.Unit
}

// A blank is the place of a file's text, or of a unit's or drop-in's.
type blank struct {
	text   string
	inFile bool
}

const mostCachedBytes = 8 << 20

// Translate gives what the function of that name gives.
func (c *Cache) Translate(tree *yamldoc.Node, options Options, findings *finding.List) (*Translation, error) {
	// Whether a text is compressed shows in another field, and a MachineConfig is YAML.
	if c == nil || options.Compress || options.Debug || isForMachineConfig(tree) {
		return Translate(tree, options, findings)
	}
	shape, blanks := blanked(tree)
	if form := c.formOf(shape, blanks, options); form != nil && form.pieces != nil {
		output := form.filled(blanks)
		raw, err := unmarshal(output)
		if err == nil && form.accepts(raw.Systemd.Units) {
			return decode(raw, output, tree, newDecoder(options.FilesDir, findings)), nil
		}
	}
	return Translate(tree, options, findings)
}

// formOf makes a form when a shape comes for the second time.
func (c *Cache) formOf(shape *yamldoc.Node, blanks []blank, options Options) *form {
	if c.forms == nil || c.size > mostCachedBytes {
		c.forms, c.size = map[[sha256.Size]byte]*form{}, 0
	}
	key := sha256.Sum256(appendExactly(nil, shape))
	known, seen := c.forms[key]
	if seen && known == nil {
		known = newForm(shape, blanks, options)
		for _, piece := range known.pieces {
			c.size += len(piece)
		}
	}
	c.forms[key], c.size = known, c.size+len(key)
	return known
}

func appendExactly(text []byte, node *yamldoc.Node) []byte {
	text = append(append(text, byte(node.Kind)), node.Tag...)
	text = append(append(strconv.AppendInt(text, int64(len(node.Value)), 10), ':'), node.Value...)
	for _, item := range node.Items {
		text = appendExactly(text, item)
	}
	for _, pair := range node.Pairs {
		text = appendExactly(appendExactly(text, pair.Key), pair.Value)
	}
	return append(text, ')')
}

// standIn is valid as any file, unit or drop-in. It is shorter in base64, so a version
// of Butane that never chooses that encoding gives no form.
func standIn(index int) string {
	return "[Install]\nWantedBy=fcos-prep-blank-" + strconv.Itoa(index) + ".target\n" + strings.Repeat("#", 64)
}

// blanked returns the tree with a stand-in for each text.
func blanked(tree *yamldoc.Node) (shape *yamldoc.Node, blanks []blank) {
	var replace func(node *yamldoc.Node, inFile bool, steps []string) *yamldoc.Node
	replace = func(node *yamldoc.Node, inFile bool, steps []string) *yamldoc.Node {
		switch {
		case len(steps) == 0 && node.Tag == yamldoc.String && node.Value != "" && utf8.ValidString(node.Value):
			blanks = append(blanks, blank{node.Value, inFile})
			return &yamldoc.Node{Kind: yamldoc.Scalar, Tag: yamldoc.String, Value: standIn(len(blanks) - 1)}
		// A template's text is also checked for its instances.
		case len(steps) == 0 || strings.Contains(node.Get("name").Text(), "@."):
			return node
		case node.Kind == yamldoc.List:
			items := slices.Clone(node.Items)
			for i, item := range items {
				items[i] = replace(item, inFile, steps)
			}
			return node.WithItems(items)
		case node.Get(steps[0]) != nil:
			return node.Replacing(steps[0], replace(node.Get(steps[0]), inFile, steps[1:]))
		}
		return node
	}
	shape = replace(tree, true, []string{"storage", "files", "contents", "inline"})
	shape = replace(shape, true, []string{"storage", "files", "append", "inline"})
	shape = replace(shape, false, []string{"systemd", "units", "contents"})
	shape = replace(shape, false, []string{"systemd", "units", "dropins", "contents"})
	return shape, blanks
}

// json returns the value that Butane writes for the text.
func (b blank) json() []byte {
	if b.inFile {
		b.text, _, _ = baseutil.MakeDataURL([]byte(b.text), nil, false) // only compressing can fail
	}
	encoded, _ := omitting.Marshal(b.text) // every string can be
	return encoded
}

func newForm(shape *yamldoc.Node, blanks []blank, options Options) *form {
	translate, _, err := translatorOf(shape, options.Raw)
	if err != nil || !checkLocalFiles(shape, options.FilesDir, new(finding.List)) {
		return new(form)
	}
	output, problems, err := run(translate, options)
	if err != nil || len(problems.Entries) > 0 {
		return new(form)
	}
	made, starts, marks := new(form), make([]int, len(blanks)), make([][]byte, len(blanks))
	for i, b := range blanks {
		marks[i] = blank{standIn(i), b.inFile}.json()
		if bytes.Count(output, marks[i]) != 1 {
			return new(form)
		}
		starts[i], made.order = bytes.Index(output, marks[i]), append(made.order, i)
	}
	slices.SortFunc(made.order, func(a, b int) int { return starts[a] - starts[b] })
	end := 0
	for _, i := range made.order {
		made.pieces, end = append(made.pieces, output[end:starts[i]]), starts[i]+len(marks[i])
	}
	made.pieces = append(made.pieces, output[end:])
	return made
}

func (f *form) filled(blanks []blank) []byte {
	output := slices.Clone(f.pieces[0])
	for place, i := range f.order {
		output = append(append(output, blanks[i].json()...), f.pieces[place+1]...)
	}
	return output
}

// accepts runs those of Ignition's checks that read the texts.
func (f *form) accepts(units []types.Unit) bool {
	for i, unit := range units {
		if i < len(f.valid) && reflect.DeepEqual(unit, f.valid[i]) {
			continue
		}
		problems := unit.Validate(path.ContextPath{})
		for _, dropin := range unit.Dropins {
			problems.Merge(dropin.Validate(path.ContextPath{}))
		}
		if len(problems.Entries) > 0 {
			return false
		}
	}
	f.valid = units
	return true
}
