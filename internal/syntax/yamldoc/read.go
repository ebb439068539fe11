package yamldoc

import (
	"encoding/json"
	"errors"
	"io"
	"strings"
	"sync"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/fcos-prep/fcos-prep/internal/finding"
)

// The limits on one input.
const (
	MaxSize  = 32 << 20
	MaxDepth = 100
	// MaxValues bounds memory: Butane needs over a kilobyte for a value that takes two bytes to write.
	MaxValues = 1_000_000
)

const tooManyValues = "the input holds more than the limit of %d values"

// Document is one input file.
type Document struct {
	Name string
	// Text is the file as UTF-8, without a byte order mark.
	Text string
	// Root is nil if the file could not be parsed, and null if it holds no value.
	Root *Node
	// Further are the documents after the first. Only a file of Kubernetes objects may have them.
	Further []*Node
	// Private says that no line of the file is to be shown.
	Private bool

	split sync.Once
	lines []string
}

// LineCount returns how many lines the document has.
func (d *Document) LineCount() int {
	d.split.Do(func() { d.lines = strings.Split(d.Text, "\n") })
	return len(d.lines)
}

// Line returns a line of the document, counted from 1, without its line end.
func (d *Document) Line(number int) string {
	if number < 1 || number > d.LineCount() {
		return ""
	}
	return strings.TrimRight(d.lines[number-1], "\r")
}

// UTF8 returns the text of a file that may have a byte order mark.
func UTF8(data []byte) ([]byte, error) {
	text, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	return text, err
}

// Parse reads a YAML or JSON document that is used as a whole.
func Parse(name string, data []byte, findings *finding.List) *Document {
	return ForWholeFile.Parse(name, data, findings)
}

// Parse reads a YAML or JSON document, whose aliases are held to the limit.
func (limit AliasLimit) Parse(name string, data []byte, findings *finding.List) *Document {
	doc := &Document{Name: name}
	if len(data) > MaxSize {
		findings.Add(finding.LimitExceeded, finding.Position{File: name},
			"the input is larger than the limit of %d MiB", MaxSize>>20)
		return doc
	}
	text, err := UTF8(data)
	if err != nil {
		findings.Add(finding.Syntax, finding.Position{File: name}, "the file is not text: %v", err)
		return doc
	}
	doc.Text = string(text)

	before := findings.Len()
	tree := builder{file: name, findings: findings, aliasLimit: limit}
	// JSON has escapes that the YAML library rejects.
	if json.Valid(text) && utf8.Valid(text) {
		doc.Root = tree.fromJSON(doc.Text)
	} else if line := exceedsValues(doc.Text, MaxValues); line > 0 {
		tree.stop(finding.Position{File: name, Line: line}, tooManyValues, MaxValues)
	} else if documents, err := decodeYAML(doc.Text); err != nil {
		reportSyntax(doc, err, findings)
	} else {
		doc.Root, doc.Further = tree.fromDocuments(documents)
	}
	if findings.Len() > before {
		doc.Root = nil
	}
	return doc
}

// decodeYAML returns the documents that hold a value. It stops at the second unless they are Kubernetes objects.
func decodeYAML(text string) ([]*yaml.Node, error) {
	var documents []*yaml.Node
	decoder := yaml.NewDecoder(strings.NewReader(text))
	for len(documents) < 2 || isKubernetesObject(documents[0]) {
		document := new(yaml.Node)
		if err := decoder.Decode(document); errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return nil, err
		}
		if document.Content[0].Tag != string(Null) {
			documents = append(documents, document)
		}
	}
	return documents, nil
}

// isKubernetesObject reports whether a document is a Kubernetes object: a map with the key "kind".
func isKubernetesObject(document *yaml.Node) bool {
	root := document.Content[0]
	for i := 0; root.Kind == yaml.MappingNode && i < len(root.Content); i += 2 {
		if root.Content[i].Value == "kind" {
			return true
		}
	}
	return false
}
