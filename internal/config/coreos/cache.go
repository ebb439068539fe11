package coreos

import (
	"compress/gzip"
	"crypto/sha256"
	"reflect"
	"slices"

	"github.com/fcos-prep/fcos-prep/internal/finding"
	"github.com/fcos-prep/fcos-prep/internal/syntax/yamldoc"
)

// Cache remembers work that the nodes of a build would repeat: compressing, translating, validating and encoding what
// they have in common. The zero value is ready for use. It serves one goroutine.
type Cache struct {
	// compressed has the smallest form of each file's contents, by their uncompressed data URL.
	compressed map[string]encodedContents
	// compressedBytes is the size of all keys of compressed.
	compressedBytes int
	// compressor is used for all contents, because making one takes longer than compressing a small file.
	compressor *gzip.Writer
	// stable compresses generated files where Options.Compress is off.
	stable stableCompressor
	// validSections has the checksum of the JSON of each spliced section that has passed Ignition's validator.
	validSections map[[sha256.Size]byte]bool
	// generated has the latest sets of generated items, newest first.
	generated []encodedItems
	// latest is the last call of translateOnce.
	latest struct {
		tree        *yamldoc.Node
		options     Options
		translation *Translation
	}
}

// These bound the memory of a cache.
const (
	mostCompressedBytes = 8 << 20
	mostGeneratedSets   = 16
)

// encodedItems are generated items, and the JSON that they give.
type encodedItems struct {
	items    sections
	compress bool
	lists    jsonLists
}

func (c *Cache) rememberCompressed(plainURL string, contents encodedContents) {
	if c.compressed == nil || c.compressedBytes > mostCompressedBytes {
		c.compressed = map[string]encodedContents{}
		c.compressedBytes = 0
	}
	c.compressed[plainURL] = contents
	c.compressedBytes += len(plainURL)
}

// isValidOnce is isValidSection, for a section that an earlier node may have had too. text is the section's JSON.
func (c *Cache) isValidOnce(section any, text []byte) bool {
	checksum := sha256.Sum256(text)
	if c.validSections[checksum] {
		return true
	}
	if !isValidSection(section) {
		return false
	}
	if c.validSections == nil {
		c.validSections = map[[sha256.Size]byte]bool{}
	}
	c.validSections[checksum] = true
	return true
}

// encodeOnce is encode, for items that an earlier node may have had too.
func (c *Cache) encodeOnce(items sections, compress bool) (jsonLists, error) {
	for _, known := range c.generated {
		if known.compress == compress && reflect.DeepEqual(known.items, items) {
			return known.lists, nil
		}
	}
	lists, err := c.encode(items, compress)
	if err != nil {
		return nil, err
	}
	c.generated = slices.Insert(c.generated, 0, encodedItems{items, compress, lists})
	c.generated = c.generated[:min(len(c.generated), mostGeneratedSets)]
	return lists, nil
}

// translateOnce is Translate, for a tree that the node before may have had too. It returns nil if there is a finding or
// an error, which the translation of the whole config then reports.
func (c *Cache) translateOnce(tree *yamldoc.Node, options Options) *Translation {
	if c.latest.options == options && reflect.DeepEqual(c.latest.tree, tree) {
		return c.latest.translation
	}
	var findings finding.List
	translation, err := Translate(tree, options, c, &findings)
	if err != nil || findings.Len() > 0 {
		translation = nil
	}
	c.latest.tree = tree
	c.latest.options = options
	c.latest.translation = translation
	return translation
}
