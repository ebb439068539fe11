package secret

import (
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"

	"github.com/fcos-prep/fcos-prep/internal/config/coreos"
	"github.com/fcos-prep/fcos-prep/internal/syntax/paths"
	"github.com/fcos-prep/fcos-prep/internal/syntax/yamldoc"
)

// survey collects what walk needs to know of all files: the lines on which nodes start, the definitions of variables,
// and the private paths. One file may give a path its mode, and another its contents.
func (f *finder) survey(node *yamldoc.Node) {
	if node == nil {
		return
	}
	if file := f.files[node.Pos().File]; file != nil {
		file.nodeLines = append(file.nodeLines, node.Pos().Line)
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

// hasPrivateMode reports whether an item has a mode that keeps others from reading it. The mode also counts if it is
// misspelt, or indented into the contents. A bind mount does not count, as it has no contents.
func hasPrivateMode(item *yamldoc.Node) bool {
	isPrivate := func(pair yamldoc.Pair) bool {
		return mayMeanMode(pair.Key.Value) && paths.IsPrivateMode(pair.Value.Text())
	}
	hasOne := slices.ContainsFunc(item.Pairs, isPrivate) ||
		slices.ContainsFunc(item.Get("contents").Entries(), isPrivate)
	return hasOne && item.Get("mountpoint") == nil
}

// mayMeanMode makes two exceptions to resembles: "mdoe" is two edits from "mode", and "node" is a word of its own.
func mayMeanMode(key string) bool {
	return key == "file_mode" || key == "mdoe" || (key != "node" && resembles(key, "mode"))
}

// resembles reports whether a key is one of the names, in snake or camel case, or with a typo: one wrong letter for
// each four of the name, and two at most. The names are in lower case, without separators.
func resembles(key string, names ...string) bool {
	const (
		lettersPerEdit = 4
		mostEdits      = 2
	)
	key = strings.ToLower(key)
	for _, separator := range []string{"_", "-", " "} {
		key = strings.ReplaceAll(key, separator, "")
	}
	return slices.ContainsFunc(names, func(name string) bool {
		return len(key) <= len(name)+mostEdits &&
			levenshtein.ComputeDistance(key, name) <= min(len(name)/lettersPerEdit, mostEdits)
	})
}

var (
	// publicFileKeys are the keys of a private file that say nothing of its contents.
	publicFileKeys = []string{"path", "mode", "user", "group", "overwrite", "local", "file_mode"}
	// commonKeys are known to be no secret fields, which spares most keys the search for a typo.
	commonKeys = []string{"contents", "inline", "source", "enabled", "overwrite", "passwd", "users", "files", "units"}
)

// mayMeanSecretField is IsSecretField for a key that may be misspelt.
func mayMeanSecretField(pair yamldoc.Pair) bool {
	const shortest = 5
	key := pair.Key.Value
	if len(key) < shortest || slices.Contains(commonKeys, key) {
		return false
	}
	if IsSecretField(key) {
		return true
	}
	mayBePassword := pair.Value.Kind != yamldoc.Map &&
		resembles(key, "passwordhash", "password", "passhash", "hashedpassword")
	return mayBePassword || resembles(key, "keyfile", "httpheaders", "headers", "stringdata")
}

// walk hides the values of a tree that are secrets by their place: the contents of a private file, and the secret
// fields. A finding anywhere in a private file's item might quote from the contents.
//
// The empty text that follows the hidden values marks the lines even where no value is written out, as in
// inline: ${name}. A finding there might still quote the variable's value.
func (f *finder) walk(node *yamldoc.Node) {
	if node == nil {
		return
	}
	for _, item := range node.Items {
		f.walk(item)
	}
	isPrivateFile := f.isPrivateFile(node)
	var contents []string
	for _, pair := range node.Pairs {
		switch {
		case isPrivateFile && !slices.Contains(publicFileKeys, pair.Key.Value):
			contents = append(f.hide(pair.Value, contents), "")
		case mayMeanSecretField(pair):
			f.markQuotable(pair.Value, append(f.hideEverywhere(pair.Value), ""))
		default:
			f.walkValue(node, pair)
		}
	}
	f.markQuotable(node, contents)
}

func (f *finder) isPrivateFile(item *yamldoc.Node) bool {
	if path := item.Get("path").Text(); path != "" && f.privatePaths[path] {
		return true
	}
	return item.Get("contents") != nil && hasPrivateMode(item)
}

// walkValue walks a value whose place makes no secret of it. It may still hold one that the file's text does not show:
// in a data URL, in a child config, or behind YAML's escapes.
func (f *finder) walkValue(parent *yamldoc.Node, pair yamldoc.Pair) {
	const (
		longestPublic = 199
		mostDecoded   = 1 << 20
	)
	key := pair.Key.Value
	value := pair.Value
	text := value.Text()

	f.walk(value)
	if value.Kind != yamldoc.Scalar || slices.Contains(commonKeys, key) {
		f.notePublic(key)
	}
	if len(text) <= longestPublic && key != "inline" && key != "source" {
		f.notePublic(text)
	}
	switch {
	case isDataURL(text):
		data, err := coreos.DecodeDataURL(text, parent.Get("compression").Text(), mostDecoded)
		decoded := string(data)
		if err == nil && holdsSecret(decoded) {
			f.markQuotable(value, append(f.hide(value, nil), decoded))
		}
	case isChildWithSecret(text):
		f.markQuotable(value, f.hide(value, nil))
	case value.Style != yamldoc.Literal:
		// Only a literal block stands in the file as it is, so that searchText has seen its secrets.
		f.searchScalar(value)
	}
}

func holdsSecret(contents string) bool {
	return len(recognisedSecrets(contents)) > 0 || isChildWithSecret(contents)
}

func isChildWithSecret(text string) bool { return mayBeConfig(text) && mayHoldSecret(text) }

// searchScalar hides a scalar's lines if its value has a secret that a shape or name gives away.
func (f *finder) searchScalar(scalar *yamldoc.Node) {
	var secrets []string
	for _, found := range recognisedSecrets(scalar.Text()) {
		secret := found.in(scalar.Value)
		secrets = append(secrets, secret)
		f.noteVariables(secret)
	}
	if len(secrets) > 0 {
		f.hideLines(scalar)
		f.markQuotable(scalar, secrets)
	}
}

// hideEverywhere is hide for values that no message at all may show, such as a password's hash.
func (f *finder) hideEverywhere(node *yamldoc.Node) []string {
	texts := f.hide(node, nil)
	for _, text := range texts {
		f.known.Add(text)
	}
	return texts
}

// hide hides the lines of every value in a tree, and the local files that the tree names. It appends the values
// to texts, and returns the result. A header's name and a compression are no secrets.
func (f *finder) hide(node *yamldoc.Node, texts []string) []string {
	for _, item := range node.Items {
		texts = f.hide(item, texts)
	}
	for _, pair := range node.Pairs {
		switch pair.Key.Value {
		case "name", "compression":
		case "local":
			f.hideEmbedded(pair.Value.Text())
		default:
			texts = f.hide(pair.Value, texts)
		}
	}
	if node.Kind != yamldoc.Scalar || node.IsNull() {
		return texts
	}
	f.hideLines(node)
	f.noteVariables(node.Value)
	if names := f.Names(node.Value); len(names) == 1 && node.Value == "${"+names[0]+"}" {
		f.wholeSecrets[names[0]] = true
		return texts
	}
	f.noteSettingNames(node.Value)
	if isDataURL(node.Value) {
		if data, err := coreos.DecodeDataURL(node.Value, "", 0); err == nil {
			f.noteSettingNames(string(data))
			texts = append(texts, string(data))
		}
	}
	return append(texts, node.Value)
}

func (f *finder) hideLines(node *yamldoc.Node) {
	if file := f.files[node.Pos().File]; file != nil {
		for line := range file.linesOf(node) {
			file.hidden[line] = true
		}
	}
}

// hideEmbedded hides each embedded file that a local: key may mean by a name.
func (f *finder) hideEmbedded(name string) {
	for _, doc := range f.Embedded {
		if file := f.files[doc.Name]; !file.isAllHidden && name != "" && strings.HasSuffix(doc.Name, name) {
			f.hideFile(file)
		}
	}
}

// markQuotable records that a finding on any line of a node might quote from some secret texts.
func (f *finder) markQuotable(node *yamldoc.Node, secrets []string) {
	file := f.files[node.Pos().File]
	if len(secrets) == 0 || file == nil {
		return
	}
	text := strings.Join(secrets, "\n")
	for line := range file.linesOf(node) {
		file.addQuotable(line, &text)
	}
}
