package coreos

import (
	"bytes"
	"encoding/base64"
	"slices"

	"github.com/coreos/ignition/v2/config/v3_4/types"
	"github.com/klauspost/compress/gzip"

	"github.com/fcos-prep/fcos-prep/internal/config/ignition"
	"github.com/fcos-prep/fcos-prep/internal/syntax/yamldoc"
)

// stableCompressor compresses the larger files that fcos-prep generates, where Options.Compress is off. The scripts
// are written to be read, and would otherwise fill the user data on their own.
//
// It does not use the gzip of Go's standard library, as Options.Compress does. Those bytes may change with the
// compiler, and changed bytes replace machines in Terraform. The bytes of this gzip change only with its version in
// go.mod.
type stableCompressor struct{ writer *gzip.Writer }

// smallestCompressed is the size from which a generated file is compressed. A smaller one would save little.
const smallestCompressed = 1024

func isLargeAndGenerated(text string) bool {
	return len(text) >= smallestCompressed && ignition.IsGenerated(text)
}

// stableLevel gives 3% more bytes than the best level. The best level first clears tables of 640 KiB for each file,
// which takes longer than compressing a script.
const stableLevel = 4

// longestBlock is how much text goes into one block. If the library ends a block by itself, it makes a choice by
// floating-point numbers. Processors round those differently, so the bytes could differ between machines.
const longestBlock = 60_000

// dataURL returns the URL of a compressed text.
func (c *stableCompressor) dataURL(text string) string {
	if c.writer == nil {
		c.writer, _ = gzip.NewWriterLevel(nil, stableLevel) // only an unknown level fails
	}
	var compressed bytes.Buffer
	c.writer.Reset(&compressed)
	// A buffer takes every write.
	for len(text) > longestBlock {
		_, _ = c.writer.Write([]byte(text[:longestBlock]))
		_ = c.writer.Flush()
		text = text[longestBlock:]
	}
	_, _ = c.writer.Write([]byte(text))
	_ = c.writer.Close()
	return "data:;base64," + base64.StdEncoding.EncodeToString(compressed.Bytes())
}

// inTree returns a Butane config in which each large generated file has compressed contents.
// A MachineConfig stays as it is: it is no user data, and the operator of older clusters refuses compression.
func (c *stableCompressor) inTree(config *yamldoc.Node) *yamldoc.Node {
	if isForMachineConfig(config) {
		return config
	}
	files := config.Get("storage", "files")
	items := slices.Clone(files.Elements())
	for i, file := range items {
		contents := file.Get("contents")
		text := contents.Get("inline").Text()
		if isLargeAndGenerated(text) && len(contents.Pairs) == 1 {
			compressed := newObject(contents)
			compressed.text("source", c.dataURL(text))
			compressed.text("compression", "gzip")
			items[i] = file.Replacing("contents", compressed.Node)
		}
	}
	if slices.Equal(items, files.Elements()) {
		return config
	}
	return put(config, files.WithItems(items), "storage", "files")
}

// inFiles returns a copy of files in which each large generated file has compressed contents.
// The files come from the splice, so Contents.Source holds a file's plain text, and not yet a URL.
func (c *stableCompressor) inFiles(files []types.File) []types.File {
	files = slices.Clone(files)
	for i, file := range files {
		if text := value(file.Contents.Source); isLargeAndGenerated(text) {
			files[i].Contents = types.Resource{Source: new(c.dataURL(text)), Compression: new("gzip")}
		}
	}
	return files
}
