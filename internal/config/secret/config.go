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

// IsKubernetesSecret reports whether an object's data are secrets.
func IsKubernetesSecret(object *yamldoc.Node) bool { return object.Get("kind").Text() == "Secret" }

// isSecretFile reports whether a file is a secret by its name or kind, although its mode lets others read it.
func isSecretFile(name, contents string) bool {
	base := path.Base(name)
	folder := path.Base(path.Dir(name))
	if slices.Contains([]string{".netrc", ".pgpass", ".git-credentials"}, base) ||
		slices.Contains([]string{"secrets", "credstore"}, folder) ||
		strings.Contains("\n"+contents, "\nkind: Secret\n") {
		return true
	}
	// /etc/agent/token with one word in it is one; 20-enable-password.conf with settings in it is not.
	word := strings.TrimSpace(contents)
	kind := max(secrecyOf(base), secrecyOf(strings.TrimSuffix(base, path.Ext(base))))
	return base != "passwd" && !strings.ContainsAny(word, " \n") && kind.isSecret(word)
}

// AddConfig adds the secrets of a tree: an Ignition config, a Butane config or a Kubernetes object. It decodes
// data URLs, and follows the configs that are embedded in it.
func (s *Set) AddConfig(root *yamldoc.Node) { s.read(&s.detector, root) }

// AddOutput is AddConfig for the text of an output.
func (s *Set) AddOutput(text []byte) { s.read(&s.detector, rootsOf(text)...) }

func rootsOf(text []byte) []*yamldoc.Node {
	doc := yamldoc.Parse("", text, new(finding.List))
	return append([]*yamldoc.Node{doc.Root}, doc.Further...)
}

func (s *Set) read(detector *Detector, roots ...*yamldoc.Node) {
	if s.privatePaths == nil {
		s.privatePaths = map[string]bool{}
	}
	reader := configReader{set: s, detector: detector, room: yamldoc.MaxSize, files: map[string][]*yamldoc.Node{}}
	for _, root := range roots {
		reader.node(root)
	}
	// A child may give the mode of its parent's file, so the private files are known only now.
	for name, resources := range reader.files {
		for i := 0; i < len(resources) && s.privatePaths[name]; i++ {
			s.addPrivate(reader.decode(resources[i]))
		}
	}
}

// configReader adds the secrets of one config to a set.
type configReader struct {
	set      *Set
	detector *Detector
	// files has the contents and appends of each path.
	files map[string][]*yamldoc.Node
	// room is how many more bytes compressed contents may expand to, and depth counts the configs around this one.
	room, depth int
}

func (r *configReader) node(node *yamldoc.Node) {
	if node.IsNull() {
		return
	}
	if node.Kind == yamldoc.Scalar {
		r.scalar(node.Value)
	}
	for _, item := range node.Items {
		r.node(item)
	}
	for _, pair := range node.Pairs {
		r.pair(node, pair.Key.Value, pair.Value)
	}
}

func (r *configReader) pair(parent *yamldoc.Node, key string, value *yamldoc.Node) {
	file := parent.Get("path").Text()
	switch {
	case IsSecretField(key), key == "data" && IsKubernetesSecret(parent):
		r.secretField(value)
	case key == "path", key == "name":
		r.set.addName(value.Text())
		r.node(value)
	case key == "mode" && paths.IsPrivateMode(value.Text()):
		r.set.privatePaths[path.Clean(file)] = true
	case file != "" && key == "contents":
		r.resourceOfFile(file, value)
	case file != "" && key == "append":
		for _, resource := range value.Items {
			r.resourceOfFile(file, resource)
		}
	case key == "source" && isDataURL(value.Text()):
		r.text(r.decode(parent))
	case value.Kind == yamldoc.Scalar && IsSecretVariable(key, value.Text()):
		r.set.Add(value.Text())
	default:
		r.node(value)
	}
}

func isDataURL(source string) bool { return strings.HasPrefix(source, "data:") }

func (r *configReader) resourceOfFile(file string, resource *yamldoc.Node) {
	file = path.Clean(file)
	r.files[file] = append(r.files[file], resource)
	source := resource.Near("source", "inline").Text()
	if !isDataURL(source) {
		r.node(resource)
	}
	r.detector.unlessKnownClean(file, source, func() bool {
		contents := r.decode(resource)
		if contents != "" && isSecretFile(file, contents) {
			r.set.privatePaths[file] = true
			return true
		}
		return isDataURL(source) && r.text(contents)
	})
}

// decode returns the contents that a resource holds itself. What cannot be read might hold anything.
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

func (r *configReader) scalar(value string) {
	r.detector.unlessKnownClean("", value, func() bool { return r.text(value) })
}

// text reads a value or the contents of a file, and reports whether it may have added to the set.
func (r *configReader) text(text string) bool {
	const deepest = 16
	if !strings.Contains(text, `"ignition"`) {
		return r.set.AddText(text)
	}
	child := rootsOf([]byte(text))[0]
	switch {
	case len(child.Entries()) == 0:
		r.set.AddText(text)
	case r.depth == deepest:
		r.set.hasAny = true
	default:
		r.depth++
		r.node(child)
		r.depth--
	}
	return true
}

// secretField adds each value below a key for which IsSecretField holds.
func (r *configReader) secretField(node *yamldoc.Node) {
	switch source := node.Get("source").Text(); {
	case node.IsNull():
	case isDataURL(source):
		r.set.addPrivate(r.decode(node))
	case source != "": // The node fetches the key.
		r.node(node)
	case node.Kind == yamldoc.Scalar && !isSwitch(node.Value):
		r.set.addPrivate(node.Value)
		if decoded, err := base64.StdEncoding.DecodeString(node.Value); err == nil {
			r.set.Add(string(decoded))
		}
	default:
		for _, item := range node.Items {
			r.secretField(item)
		}
		for _, pair := range node.Pairs {
			if !slices.Contains([]string{"name", "compression", "local"}, pair.Key.Value) {
				r.secretField(pair.Value)
			}
		}
	}
}
