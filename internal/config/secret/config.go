package secret

import (
	"encoding/base64"
	"path"
	"slices"
	"strings"

	"github.com/fcos-prep/fcos-prep/internal/config/coreos"
	"github.com/fcos-prep/fcos-prep/internal/finding"
	"github.com/fcos-prep/fcos-prep/internal/syntax/paths"
	"github.com/fcos-prep/fcos-prep/internal/syntax/yamldoc"
)

// IsSecretField reports whether a key of Ignition, Butane or Kubernetes holds nothing but secrets.
func IsSecretField(key string) bool {
	switch key {
	case "passwordHash", "password_hash", "keyFile", "key_file", "httpHeaders", "http_headers", "stringData":
		return true
	}
	return false
}

// IsKubernetesSecretData reports whether a key of an object holds the data of a Kubernetes Secret. The user chooses the
// keys below it, so each of their values is a secret, even under a key such as "name" or "source".
func IsKubernetesSecretData(object *yamldoc.Node, key string) bool {
	return (key == "data" || key == "stringData") && object.Get("kind").Text() == "Secret"
}

// isSecretFile reports whether a file is a secret by its name or kind, although its mode lets others read it.
func isSecretFile(name, contents string) bool {
	base := path.Base(name)
	folder := path.Base(path.Dir(name))
	holdsLogins := slices.Contains([]string{".netrc", ".pgpass", ".git-credentials"}, base)
	isAmongSecrets := folder == "secrets" || folder == "credstore"
	isKubernetesSecret := strings.Contains("\n"+contents, "\nkind: Secret\n")
	if holdsLogins || isAmongSecrets || isKubernetesSecret {
		return true
	}
	// A file with a secret name counts only if it holds one word, as /etc/agent/token does.
	// 20-enable-password.conf holds settings.
	word := strings.TrimSpace(contents)
	kind := max(secrecyOf(base), secrecyOf(strings.TrimSuffix(base, path.Ext(base))))
	return base != "passwd" && !strings.ContainsAny(word, " \n") && kind.isSecret(word)
}

// AddConfig adds the secrets of a tree: an Ignition config, a Butane config or a Kubernetes object. It decodes
// data URLs, and follows the configs that are embedded in it.
func (s *Set) AddConfig(root *yamldoc.Node) { s.read(&s.detector, root) }

// AddDocument is AddConfig for each YAML document of a file.
func (s *Set) AddDocument(doc *yamldoc.Document) { s.read(&s.detector, rootsIn(doc)...) }

// AddOutput is AddConfig for the text of an output.
func (s *Set) AddOutput(text []byte) { s.read(&s.detector, rootsOf(text)...) }

// rootsOf parses a text, and returns the root of each document. The first is nil if the text does not parse.
func rootsOf(text []byte) []*yamldoc.Node { return rootsIn(yamldoc.Parse("", text, new(finding.List))) }

// rootsIn returns the root of each YAML document of a file.
func rootsIn(doc *yamldoc.Document) []*yamldoc.Node {
	return append([]*yamldoc.Node{doc.Root}, doc.Further...)
}

func (s *Set) read(detector *Detector, roots ...*yamldoc.Node) {
	if s.privatePaths == nil {
		s.privatePaths = map[string]bool{}
	}
	reader := configReader{set: s, detector: detector, room: yamldoc.MaxSize, files: map[string][]*yamldoc.Node{}}
	for _, root := range roots {
		reader.readNode(root)
	}
	// A child may give the mode of its parent's file, so the private files are known only now.
	for name, resources := range reader.files {
		if !s.privatePaths[name] {
			continue
		}
		for _, resource := range resources {
			s.addPrivate(reader.decode(resource))
		}
	}
}

// configReader adds the secrets of one config to a set.
type configReader struct {
	set      *Set
	detector *Detector
	// files has the contents and appends of each path.
	files map[string][]*yamldoc.Node
	// room is how many more bytes compressed contents may expand to.
	room int
	// depth counts the configs in which the present config is embedded.
	depth int
}

func (r *configReader) readNode(node *yamldoc.Node) {
	if node.IsNull() {
		return
	}
	if node.Kind == yamldoc.Scalar {
		r.readScalar(node.Value)
	}
	for _, item := range node.Items {
		r.readNode(item)
	}
	for _, pair := range node.Pairs {
		r.readPair(node, pair.Key.Value, pair.Value)
	}
}

// readPair reads one key of a map, with its value. Where the map is an item of storage.files, file is its path.
func (r *configReader) readPair(parent *yamldoc.Node, key string, value *yamldoc.Node) {
	file := parent.Get("path").Text()
	isSecretData := IsKubernetesSecretData(parent, key)
	switch {
	case isSecretData && value.Kind == yamldoc.Map:
		for _, entry := range value.Pairs {
			r.readSecretField(entry.Value)
		}
	case isSecretData, IsSecretField(key):
		r.readSecretField(value)
	case key == "path", key == "name":
		r.set.addName(value.Text())
		r.readNode(value)
	case key == "mode" && !r.detector.IgnoresModes && paths.IsPrivateMode(value.Text()):
		r.set.privatePaths[path.Clean(file)] = true
	case file != "" && key == "contents":
		r.readFileResource(file, value)
	case file != "" && key == "append":
		for _, resource := range value.Items {
			r.readFileResource(file, resource)
		}
	case key == "source" && isDataURL(value.Text()):
		r.readText(r.decode(parent))
	case value.Kind == yamldoc.Scalar && IsSecretVariable(key, value.Text()):
		r.set.Add(value.Text())
	default:
		r.readNode(value)
	}
}

func isDataURL(source string) bool { return strings.HasPrefix(source, "data:") }

// mayBeConfig reports whether a text may be an Ignition config or a Butane config.
func mayBeConfig(text string) bool { return mayBeIgnition(text) || coreos.MayBeButane(text) }

func mayBeIgnition(text string) bool { return strings.Contains(text, `"ignition"`) }

// readFileResource reads the contents of a file, or one of its appends.
func (r *configReader) readFileResource(file string, resource *yamldoc.Node) {
	file = path.Clean(file)
	r.files[file] = append(r.files[file], resource)
	source := resource.Near("source", "inline").Text()
	if !isDataURL(source) {
		r.readNode(resource)
	}
	r.detector.unlessKnownClean(file, source, func() bool {
		contents := r.decode(resource)
		if contents != "" && isSecretFile(file, contents) {
			r.set.privatePaths[file] = true
			return true
		}
		return isDataURL(source) && r.readText(contents)
	})
}

// decode returns the contents that a resource holds itself. Contents that cannot be decoded count as a secret.
func (r *configReader) decode(resource *yamldoc.Node) string {
	source := resource.Get("source").Text()
	if !isDataURL(source) {
		return resource.Get("inline").Text()
	}
	compression := resource.Get("compression").Text()
	data, err := coreos.DecodeDataURL(source, compression, r.room)
	if err != nil {
		r.set.hasAny = true
		r.room = 0
	} else if compression != "" {
		r.room = max(r.room-len(data), 0)
	}
	return string(data)
}

func (r *configReader) readScalar(value string) {
	r.detector.unlessKnownClean("", value, func() bool { return r.readText(value) })
}

// readText reads a value or the contents of a file, and reports whether it may have added to the set.
// A text that is a config is read as a tree. A config that is embedded too deeply to read counts as a secret.
func (r *configReader) readText(text string) bool {
	const deepest = 16
	if !mayBeConfig(text) {
		return r.set.AddText(text)
	}
	child := rootsOf([]byte(text))[0]
	// The comments of YAML reach the node too, and the tree does not have them as values.
	if isYAML := !strings.HasPrefix(strings.TrimSpace(text), "{"); isYAML || len(child.Entries()) == 0 {
		r.set.AddText(text)
	}
	switch {
	case len(child.Entries()) == 0:
	case r.depth == deepest:
		r.set.hasAny = true
	default:
		r.depth++
		r.readNode(child)
		r.depth--
	}
	return true
}

// readSecretField adds each value below a key for which IsSecretField holds. A header's name, a compression and the
// name of a local file are no secrets.
func (r *configReader) readSecretField(node *yamldoc.Node) {
	switch source := node.Get("source").Text(); {
	case node.IsNull():
	case isDataURL(source):
		r.set.addPrivate(r.decode(node))
	case source != "": // A URL from which the machine fetches the key, so the key itself is not here.
		r.readNode(node)
	case node.Kind == yamldoc.Scalar && !isSwitch(node.Value):
		r.set.addPrivate(node.Value)
		if decoded, err := base64.StdEncoding.DecodeString(node.Value); err == nil {
			r.set.Add(string(decoded))
		}
	default:
		for _, item := range node.Items {
			r.readSecretField(item)
		}
		for _, pair := range node.Pairs {
			if !slices.Contains([]string{"name", "compression", "local"}, pair.Key.Value) {
				r.readSecretField(pair.Value)
			}
		}
	}
}
