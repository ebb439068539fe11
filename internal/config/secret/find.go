package secret

import (
	"maps"
	"regexp"
	"slices"
	"strings"
	"sync"
	"unicode"

	"github.com/agnivade/levenshtein"

	"github.com/fcos-prep/fcos-prep/internal/config/coreos"
	"github.com/fcos-prep/fcos-prep/internal/finding"
	"github.com/fcos-prep/fcos-prep/internal/syntax/paths"
	"github.com/fcos-prep/fcos-prep/internal/syntax/yamldoc"
	"github.com/fcos-prep/fcos-prep/pkg/diag"
)

// Inputs are the files of one config.
type Inputs struct {
	// Specs are YAML or JSON, and may have failed to parse. Embedded are the local files that they name.
	Specs, Embedded []*yamldoc.Document
	// Inventory may be nil. Its variables count as secrets, as it is also read without the specs that use them.
	Inventory *yamldoc.Document
	// Wording is that of the findings, without what was filled in.
	Wording []string
	// Known has the secrets that are known already. Find adds those of the files.
	Known *Set
	// Value returns a variable's value, and Names the variables that a text uses.
	Value func(variable string) string
	Names func(text string) []string
}

// file is what is known of one input's secrets.
type file struct {
	doc *yamldoc.Document
	// starts are the lines on which a key or value starts, sorted. A value ends before the next.
	starts []int
	// hidden are the lines that hold a secret, and quotable the secrets that a finding on a line might quote.
	hidden   map[int]bool
	quotable map[int]*string
	// defined are the places of the variables' values on each line that has one.
	defined map[int][]diag.Position
	// all says that any line might hold one.
	all bool
}

type finder struct {
	Inputs
	*Map
	privatePaths map[string]bool
	// variables go into a secret, and standsAlone has those that are a whole one.
	variables, standsAlone map[string]bool
	// pending are the secret variables whose definitions are still to be hidden.
	pending     []string
	definitions map[string][]*yamldoc.Node
}

// Find goes by what was meant: a key that is misspelt, or a file that does not parse, still keeps its secrets.
func Find(inputs Inputs) *Map {
	f := finder{
		Inputs: inputs, Map: &Map{known: inputs.Known, files: map[string]*file{}, public: map[string]bool{}},
		variables: map[string]bool{}, privatePaths: map[string]bool{}, standsAlone: map[string]bool{},
		definitions: map[string][]*yamldoc.Node{},
	}
	for _, text := range inputs.Wording {
		f.notePublic(text)
		f.known.addName(text)
	}
	docs := slices.Clone(inputs.Specs)
	if inputs.Inventory != nil {
		docs = append(docs, inputs.Inventory)
	}
	for _, doc := range slices.Concat(docs, inputs.Embedded) {
		f.addFile(doc)
	}
	for _, doc := range inputs.Embedded {
		// It may be a child config.
		if strings.HasPrefix(strings.TrimSpace(doc.Text), "{") && strings.Contains(doc.Text, `"ignition"`) {
			docs = append(docs, yamldoc.Parse(doc.Name, []byte(doc.Text), new(finding.List)))
		}
	}
	for _, pass := range []func(*yamldoc.Node){f.survey, f.walk} {
		for _, doc := range docs {
			for _, root := range append([]*yamldoc.Node{doc.Root}, doc.Further...) {
				pass(root)
			}
		}
		for _, known := range f.files {
			slices.Sort(known.starts)
		}
	}
	for _, doc := range docs {
		if doc.Root == nil {
			f.guess(doc)
		}
	}
	f.hideVariables()
	return f.Map
}

func (f *finder) addFile(doc *yamldoc.Document) {
	known := f.files[doc.Name]
	if known == nil {
		known = &file{doc: doc, hidden: map[int]bool{}, quotable: map[int]*string{}, defined: map[int][]diag.Position{}}
		f.files[doc.Name] = known
	}
	line := 1
	done := 0
	for _, found := range spans(doc.Text) {
		text := found.in(doc.Text)
		line += strings.Count(doc.Text[done:found.start], "\n")
		done = found.start
		for i := range strings.Count(text, "\n") + 1 {
			known.hidden[line+i] = true
			known.addQuotable(line+i, &text)
		}
		f.noteVariables(text)
		f.known.addFound(text)
	}
	if doc.Private {
		f.hideFile(known)
	}
}

func (f *finder) hideFile(known *file) {
	known.all = true
	f.noteVariables(known.doc.Text)
	f.noteSettingNames(known.doc.Text)
	f.known.addPrivate(known.doc.Text)
}

// survey learns what the second pass needs from all files: a path may have its mode in another.
func (f *finder) survey(node *yamldoc.Node) {
	if node == nil {
		return
	}
	if known := f.files[node.Pos().File]; known != nil {
		known.starts = append(known.starts, node.Pos().Line)
	}
	if hasPrivateMode(node) {
		f.privatePaths[node.Get("path").Text()] = true
	}
	for _, item := range node.Items {
		f.survey(item)
	}
	for _, pair := range node.Pairs {
		if pair.Key.Value == "vars" {
			for _, definition := range pair.Value.Pairs {
				f.definitions[definition.Key.Value] = append(f.definitions[definition.Key.Value], definition.Value)
			}
		}
		f.survey(pair.Key)
		f.survey(pair.Value)
	}
}

// isLike allows for the other language's spelling, and for a slip.
func isLike(key string, names ...string) bool {
	key = strings.NewReplacer("_", "", "-", "", " ", "").Replace(strings.ToLower(key))
	return slices.ContainsFunc(names, func(name string) bool {
		return len(key) <= len(name)+2 && levenshtein.ComputeDistance(key, name) <= min(len(name)/4, 2)
	})
}

// hasPrivateMode also sees one that is indented too far.
func hasPrivateMode(item *yamldoc.Node) bool {
	return slices.ContainsFunc(slices.Concat(item.Pairs, item.Get("contents").Entries()), func(pair yamldoc.Pair) bool {
		key := pair.Key.Value
		return (key == "file_mode" || key == "mdoe" || key != "node" && isLike(key, "mode")) &&
			paths.IsPrivateMode(pair.Value.Text())
	}) && item.Get("mountpoint") == nil
}

func (f *finder) walk(node *yamldoc.Node) {
	if node == nil {
		return
	}
	for _, item := range node.Items {
		f.walk(item)
	}
	path := node.Get("path").Text()
	isPrivate := path != "" && f.privatePaths[path] || node.Get("contents") != nil && hasPrivateMode(node)
	var contents []string
	for _, pair := range node.Pairs {
		key, value := pair.Key.Value, pair.Value
		isPlain := slices.Contains([]string{"path", "mode", "user", "group", "overwrite", "local", "file_mode"}, key)
		switch {
		case isPrivate && !isPlain:
			contents = append(f.hide(value, contents), "")
		case len(key) < 5 || slices.Contains(commonKeys, key):
			f.walkValue(node, pair)
		case IsSecretField(key),
			value.Kind != yamldoc.Map && isLike(key, "passwordhash", "password", "passhash", "hashedpassword"),
			isLike(key, "keyfile", "httpheaders", "headers", "stringdata"):
			f.quotableIn(value, append(f.hideWhole(value), ""))
		default:
			f.walkValue(node, pair)
		}
	}
	f.quotableIn(node, contents)
}

// commonKeys spare most keys the comparison.
var commonKeys = []string{"contents", "inline", "source", "enabled", "overwrite", "passwd", "users", "files", "units"}

// walkValue also looks into what a resource holds: a private key in a data URL, or a child config.
func (f *finder) walkValue(parent *yamldoc.Node, pair yamldoc.Pair) {
	f.walk(pair.Value)
	if pair.Value.Kind != yamldoc.Scalar || slices.Contains(commonKeys, pair.Key.Value) {
		f.notePublic(pair.Key.Value)
	}
	text := pair.Value.Text()
	if len(text) < 200 && pair.Key.Value != "inline" && pair.Key.Value != "source" {
		f.notePublic(text)
	}
	switch {
	case isDataURL(text):
		data, err := coreos.DecodeDataURL(text, parent.Get("compression").Text(), 1<<20)
		if text = string(data); err == nil && holdsSecret(text) {
			f.quotableIn(pair.Value, append(f.hide(pair.Value, nil), text))
		}
	case isChildWithSecret(text):
		f.quotableIn(pair.Value, f.hide(pair.Value, nil))
	case pair.Value.Style != yamldoc.Literal:
		// Outside a literal block, escapes or folded lines may have kept the file's own text from showing a span.
		f.hideSpansOf(pair.Value)
	}
}

func (f *finder) hideSpansOf(scalar *yamldoc.Node) {
	var secrets []string
	for _, found := range spans(scalar.Text()) {
		secrets = append(secrets, found.in(scalar.Value))
		f.noteVariables(found.in(scalar.Value))
	}
	if len(secrets) > 0 {
		f.hideLines(scalar)
		f.quotableIn(scalar, secrets)
	}
}

func (f *finder) hideLines(node *yamldoc.Node) {
	if known := f.files[node.Pos().File]; known != nil {
		for line := range known.linesOf(node) {
			known.hidden[line] = true
		}
	}
}

func holdsSecret(contents string) bool {
	return len(spans(contents)) > 0 || isChildWithSecret(contents)
}

func isChildWithSecret(text string) bool {
	return strings.Contains(text, `"ignition"`) && mayHoldOne(text)
}

// hideWhole is hide for values that are so short and so secret that no message at all may hold one.
func (f *finder) hideWhole(node *yamldoc.Node) []string {
	texts := f.hide(node, nil)
	for _, text := range texts {
		f.known.Add(text)
	}
	return texts
}

// hide marks the lines of every value in a tree, and adds the values to texts.
func (f *finder) hide(node *yamldoc.Node, texts []string) []string {
	for _, item := range node.Items {
		texts = f.hide(item, texts)
	}
	for _, pair := range node.Pairs {
		switch key := pair.Key.Value; {
		case key == "local":
			f.hideEmbedded(pair.Value.Text())
		case key != "name" && key != "compression":
			texts = f.hide(pair.Value, texts)
		}
	}
	if node.Kind != yamldoc.Scalar || node.IsNull() {
		return texts
	}
	f.hideLines(node)
	f.noteVariables(node.Value)
	if names := f.Names(node.Value); len(names) == 1 && node.Value == "${"+names[0]+"}" {
		f.standsAlone[names[0]] = true
		return texts
	}
	f.noteSettingNames(node.Value)
	if data, err := coreos.DecodeDataURL(node.Value, "", 0); strings.HasPrefix(node.Value, "data:") && err == nil {
		f.noteSettingNames(string(data))
		texts = append(texts, string(data))
	}
	return append(texts, node.Value)
}

func (f *finder) hideEmbedded(name string) {
	for _, doc := range f.Embedded {
		if known := f.files[doc.Name]; !known.all && name != "" && strings.HasSuffix(doc.Name, name) {
			f.hideFile(known)
		}
	}
}

func (f *finder) quotableIn(item *yamldoc.Node, texts []string) {
	known := f.files[item.Pos().File]
	if len(texts) == 0 || known == nil {
		return
	}
	joined := strings.Join(texts, "\n")
	for line := range known.linesOf(item) {
		known.addQuotable(line, &joined)
	}
}

// addQuotable hides the whole file once a line has too many secrets to keep apart, as a line of JSON may.
func (k *file) addQuotable(line int, secret *string) {
	const mostBytes = 4096
	switch other := k.quotable[line]; {
	case other == nil:
		k.quotable[line] = secret
	case *other == *secret:
	case len(*other) < mostBytes:
		k.quotable[line] = new(*other + "\n" + *secret)
	default:
		k.all = true
	}
}

// signs match the text of a config that may have a secret somewhere.
var signs = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?i)pass\w{0,5}[_ -]?hash|password|key[_ -]?file|http[_ -]?head|PRIVATE.{1,3}KEY|` +
		`mode["'\\]*\s*:?\s*["']?(?:\$|0o?[0-7]{2,3}[0-3]\b|(?:256|288|320|384|416|432|448|488|400|440|600|640|700)\b)`)
})

// searched is as much text as a pattern goes through in a few milliseconds.
const searched = 64 << 10

func mayHoldOne(text string) bool { return len(text) > searched || signs().MatchString(text) }

// guess is for a file that does not parse, in which nothing is known to be what it seems.
func (f *finder) guess(doc *yamldoc.Document) {
	known := f.files[doc.Name]
	hasVariables := strings.Contains(doc.Text, "vars")
	known.all = known.all || len(known.hidden) > 0 || hasVariables || mayHoldOne(doc.Text)
	if known.all {
		f.noteVariables(doc.Text)
		f.noteSettingNames(doc.Text)
	}
}

func (f *finder) noteVariables(text string) {
	for _, name := range f.Names(text) {
		if !f.variables[name] {
			f.variables[name], f.pending = true, append(f.pending, name)
			f.notePublic(name)
		}
	}
}

func (f *finder) hideVariables() {
	for _, name := range slices.Sorted(maps.Keys(f.definitions)) {
		for _, definition := range f.definitions[name] {
			f.noteDefinition(name, definition)
		}
	}
	for len(f.pending) > 0 {
		name := f.pending[0]
		f.pending = f.pending[1:]
		for _, definition := range f.definitions[name] {
			f.quotableIn(definition, f.hide(definition, nil))
		}
		value := f.Value(name)
		f.values += "\n" + value
		// Among other text, a host's name is no more secret than it is elsewhere.
		if value != "" && (f.standsAlone[name] || !hostName().MatchString(value)) {
			f.known.Add(value)
		}
	}
}

func (f *finder) noteDefinition(name string, value *yamldoc.Node) {
	known := f.files[value.Pos().File]
	if IsSecretVariable(name, value.Text()) {
		f.noteVariables("${" + name + "}")
	}
	if known.doc == f.Inventory {
		for line := range strings.Count(value.Text(), "\n") + 1 {
			known.hidden[value.Pos().Line+line] = true
		}
		return
	}
	line := value.Pos().Line
	known.defined[line] = append(known.defined[line], value.Pos())
}

func (f *finder) noteSettingNames(text string) {
	for _, match := range settingName().FindAllStringSubmatch(text[:min(len(text), searched)], -1) {
		f.notePublic(match[1] + match[2])
	}
}

func (f *finder) notePublic(text string) {
	f.public[text] = true
	for word := range strings.FieldsFuncSeq(text,
		func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) }) {
		f.public[word], f.public[strings.TrimRight(word, "0123456789")] = true, true
	}
}
