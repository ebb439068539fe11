//go:build !unix

package atomicfile

import (
	"io/fs"

	"github.com/google/renameio/v2/maybe"
)

// Windows has no atomic replacement that keeps a file's access list, so there the file is written in place.
func replace(name string, data []byte, _ fs.FileInfo) error {
	return maybe.WriteFile(name, data, 0o644)
}
