package secret

import (
	"iter"
	"maps"
	"slices"
	"strings"

	"github.com/fcos-prep/fcos-prep/internal/config/coreos"
	"github.com/fcos-prep/fcos-prep/internal/finding"
	"github.com/fcos-prep/fcos-prep/internal/syntax/lazyregexp"
	"github.com/fcos-prep/fcos-prep/internal/syntax/yamldoc"
)

// Inputs are the files of one config.
type Inputs struct {
	// Specs are YAML or JSON, and may have failed to parse. Embedded are the local files that the specs name.
	Specs, Embedded []*yamldoc.Document
	// Inventory may be nil. Its variables count as secrets, as it is also read without the specs that use them.
	Inventory *yamldoc.Document
	// Wording has the fixed texts of the findings' messages, without the values that were filled in.
	Wording []string
	// Known has the secrets that are known already. Find adds the secrets of the files.
	Known *Set
	// Written are the values of declared secrets that stand in a file, or that the caller gives.
	Written []*yamldoc.Node
	// Value returns a variable's value.
	Value func(variable string) string
	// Names returns the variables that a text uses.
	Names func(text string) []string
}

// finder fills in a Map.
type finder struct {
	Inputs
	*Map
	// privatePaths has the paths on the node to which some input gives a private mode.
	privatePaths map[string]bool
	// definitions has the values that the inputs give each variable.
	definitions map[string][]*yamldoc.Node
	// pending are the secret variables whose definitions are still to be hidden.
	pending []string
}

// Find returns where the secrets of some inputs are. It goes by what the author meant, as findings are mostly about
// broken input: a key that is misspelt, or a file that does not parse, still keeps its secrets.
//
// It works in four steps:
//
//  1. Search the text of each file for the secrets that their shape or name gives away.
//  2. Survey the trees for private paths and variables, and then walk them for the secrets that their place gives away.
//  3. Hide the whole of a file that does not parse, if it may hold a secret.
//  4. Hide the definition of each declared secret, and of each variable that went into a secret.
func Find(inputs Inputs) *Map {
	f := finder{
		Inputs: inputs,
		Map: &Map{
			known: inputs.Known, files: map[string]*inputFile{}, public: map[string]bool{},
			secretVariables: map[string]bool{}, wholeSecrets: map[string]bool{},
		},
		privatePaths: map[string]bool{}, definitions: map[string][]*yamldoc.Node{},
	}
	f.wording = fixedTexts(inputs.Wording)
	for _, text := range inputs.Wording {
		f.notePublic(text)
		f.known.addName(text)
	}
	docs := slices.Clone(inputs.Specs)
	if inputs.Inventory != nil {
		docs = append(docs, inputs.Inventory)
	}
	for _, doc := range slices.Concat(docs, inputs.Embedded) {
		f.searchText(doc)
	}

	docs = append(docs, childConfigs(inputs.Embedded)...)
	var roots []*yamldoc.Node
	for _, doc := range docs {
		roots = append(roots, rootsIn(doc)...)
	}
	for _, root := range roots {
		f.survey(root)
	}
	for _, file := range f.files {
		slices.Sort(file.nodeLines)
	}
	for _, root := range roots {
		f.walk(root)
	}

	for _, doc := range docs {
		if doc.Root == nil {
			f.hideUnparsed(doc)
		}
	}
	for _, value := range inputs.Written {
		f.hideDeclared(value)
	}
	f.hideVariables()
	return f.Map
}

// childConfigs parses the embedded files that look like Ignition configs or Butane configs.
func childConfigs(embedded []*yamldoc.Document) (children []*yamldoc.Document) {
	for _, doc := range embedded {
		isIgnition := strings.HasPrefix(strings.TrimSpace(doc.Text), "{") && mayBeIgnition(doc.Text)
		if isIgnition || coreos.MayBeButane(doc.Text) {
			children = append(children, yamldoc.Parse(doc.Name, []byte(doc.Text), new(finding.List)))
		}
	}
	return children
}

// searchText adds a file to the map, and hides the lines on which a secret's shape or name gives it away.
func (f *finder) searchText(doc *yamldoc.Document) {
	file := f.files[doc.Name]
	if file == nil {
		file = newInputFile(doc)
		f.files[doc.Name] = file
	}
	// line is the number of the line that holds the byte at the offset counted.
	line := 1
	counted := 0
	for _, found := range recognisedSecrets(doc.Text) {
		secret := found.in(doc.Text)
		line += strings.Count(doc.Text[counted:found.start], "\n")
		counted = found.start
		for i := range strings.Count(secret, "\n") + 1 {
			file.hidden[line+i] = true
			file.addQuotable(line+i, &secret)
		}
		f.noteVariables(secret)
		f.known.addFound(secret)
	}
	if doc.Private {
		f.hideFile(file)
	}
}

// hideFile makes a secret of a whole file.
func (f *finder) hideFile(file *inputFile) {
	file.isAllHidden = true
	f.noteVariables(file.doc.Text)
	f.noteSettingNames(file.doc.Text)
	f.known.addPrivate(file.doc.Text)
}

// hideUnparsed hides every line of a file with a syntax error, if the file has variables or a sign of a secret.
// Without a tree, nothing says which line is which.
func (f *finder) hideUnparsed(doc *yamldoc.Document) {
	file := f.files[doc.Name]
	hasVariables := strings.Contains(doc.Text, "vars") || strings.Contains(doc.Text, "secrets")
	if file.isAllHidden || len(file.hidden) > 0 || hasVariables || mayHoldSecret(doc.Text) {
		file.isAllHidden = true
		f.noteVariables(doc.Text)
		f.noteSettingNames(doc.Text)
	}
}

// signOfSecret matches a secret key in any spelling, a Kubernetes Secret, or a mode that is private or a variable.
// The mode may be octal or decimal.
var signOfSecret = lazyregexp.New(`(?i)pass\w{0,5}[_ -]?hash|password|key[_ -]?file|http[_ -]?head|PRIVATE.{1,3}KEY|` +
	`kind["'\\]*\s*:?[\s"'\\]*Secret\b|stringData|` +
	`mode["'\\]*\s*:?\s*["']?(?:\$|0o?[0-7]{2,3}[0-3]\b|(?:256|288|320|384|416|432|448|488|400|440|600|640|700)\b)`)

// mostSearched is as much text as a pattern goes through in a few milliseconds.
const mostSearched = 64 << 10

// mayHoldSecret reports whether the text of a config has a sign of a secret, or is too long to search.
func mayHoldSecret(text string) bool {
	return len(text) > mostSearched || signOfSecret.MatchString(text)
}

// noteVariables makes a secret variable of each variable that a secret text uses. The variable's name is public.
func (f *finder) noteVariables(secret string) {
	for _, name := range f.Names(secret) {
		if !f.secretVariables[name] {
			f.secretVariables[name] = true
			f.pending = append(f.pending, name)
			f.notePublic(name)
		}
	}
}

// hideDeclared hides each scalar of a declared secret's value, and its lines.
func (f *finder) hideDeclared(value *yamldoc.Node) {
	for _, scalar := range scalarsOf("", value) {
		f.hideLines(scalar)
		f.noteVariables(scalar.Value)
		f.known.Declare(scalar.Value)
		place := new(Place)
		place.Add(scalar.Value)
		f.known.AddPlace(place, scalar.Pos().File, scalar.Pos().Line, scalar.Pos().Line)
	}
}

// scalarsOf yields each scalar of a variable's value that is not null, together with the nearest key above it.
// A scalar without such a key comes with the variable's name.
func scalarsOf(name string, value *yamldoc.Node) iter.Seq2[string, *yamldoc.Node] {
	return func(yield func(string, *yamldoc.Node) bool) { yieldScalars(name, value, yield) }
}

func yieldScalars(name string, value *yamldoc.Node, yield func(string, *yamldoc.Node) bool) (goesOn bool) {
	for _, item := range value.Items {
		if !yieldScalars(name, item, yield) {
			return false
		}
	}
	for _, pair := range value.Pairs {
		if !yieldScalars(pair.Key.Value, pair.Value, yield) {
			return false
		}
	}
	if value.Kind != yamldoc.Scalar || value.IsNull() {
		return true
	}
	return yield(name, value)
}

// hideVariables hides the definitions and the values of the secret variables. A definition may use further variables,
// which then become secret too.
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
			f.markQuotable(definition, f.hide(definition, nil))
		}
		value := f.Value(name)
		f.variableValues += "\n" + value
		// A host's name that is only a part of a secret, as in a private file, is no secret elsewhere.
		if value != "" && (f.wholeSecrets[name] || !hostName.MatchString(value)) {
			f.known.Add(value)
		}
	}
}

// noteDefinition records where a variable's value is, and makes the variable secret if its name says so.
// In an inventory, the lines of every value are hidden.
func (f *finder) noteDefinition(name string, value *yamldoc.Node) {
	file := f.files[value.Pos().File]
	line := value.Pos().Line
	if IsSecretVariable(name, value.Text()) {
		f.noteVariables("${" + name + "}")
	}
	if file.doc == f.Inventory {
		file.hidden[line] = true
	} else {
		file.variableValues[line] = append(file.variableValues[line], value.Pos().InFile())
	}
	for key, scalar := range scalarsOf(name, value) {
		if IsSecretVariable(key, scalar.Value) {
			f.markQuotable(scalar, f.hideEverywhere(scalar))
		}
		if file.doc == f.Inventory {
			for i := range strings.Count(scalar.Value, "\n") + 1 {
				file.hidden[scalar.Pos().Line+i] = true
			}
		}
	}
}

// settingName matches a section or a key of a settings file. It does not take the = at the end of base64 for a key's.
var settingName = lazyregexp.New(
	`(?m)^[ \t]*(?:\[([\w -]{1,32})\]?[ \t\r]*$|([A-Za-z][\w.-]{0,31})[ \t]*(?:=[^=\s]|= |: |:$))`)

// noteSettingNames lets messages name the sections and keys of a secret text. Only the values are secret.
func (f *finder) noteSettingNames(secret string) {
	for _, match := range settingName.FindAllStringSubmatch(secret[:min(len(secret), mostSearched)], -1) {
		f.notePublic(match[1] + match[2])
	}
}

// notePublic lets messages show a text and each of its words, also without a number at the word's end.
func (f *finder) notePublic(text string) {
	f.public[text] = true
	for word := range strings.FieldsFuncSeq(text, isSeparator) {
		f.public[word] = true
		f.public[strings.TrimRight(word, digits)] = true
	}
}
