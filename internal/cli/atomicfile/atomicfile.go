// Package atomicfile writes files whole or not at all.
package atomicfile

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

// Write replaces the contents of a file. To everyone else it looks as if the
// file had been opened and written: symlinks are followed, an existing file
// keeps who may read it, a new one gets mode 0644 less the umask, and a device
// or pipe is simply written to.
func Write(name string, data []byte) error {
	target, isDescriptor := follow(name)
	existing, err := os.Stat(target)
	switch {
	case isDescriptor:
		// Whoever opened the descriptor has truncated the file or chosen not to.
		return writeInPlace(name, data, os.O_APPEND)
	case errors.Is(err, fs.ErrNotExist):
		return replace(target, data, nil)
	case err != nil:
		return err
	case !existing.Mode().IsRegular():
		return writeInPlace(target, data, 0)
	}
	// A rename would get around a file that is protected from writing.
	if err := writeInPlace(target, nil, 0); err != nil {
		return err
	}
	if err := replace(target, data, existing); !errors.Is(err, errIrreplaceable) {
		return err
	}
	return writeInPlace(target, data, os.O_TRUNC)
}

// errIrreplaceable is for a file that we may write but not replace: someone
// else's, one in a closed directory, or one mounted into a container.
var errIrreplaceable = errors.New("the file cannot be replaced")

// follow resolves symlinks, also one whose target is yet to be made.
func follow(name string) (target string, isDescriptor bool) {
	for range 40 {
		if directory, err := filepath.EvalSymlinks(filepath.Dir(name)); err == nil {
			name = filepath.Join(directory, filepath.Base(name))
		}
		if strings.HasPrefix(name, "/proc/") || strings.HasPrefix(name, "/dev/fd/") {
			return name, true
		}
		link, err := os.Readlink(name)
		if err != nil {
			break
		}
		if !filepath.IsAbs(link) {
			link = filepath.Join(filepath.Dir(name), link)
		}
		name = link
	}
	return name, false
}

func writeInPlace(name string, data []byte, flag int) error {
	file, err := os.OpenFile(name, os.O_WRONLY|flag, 0)
	if err != nil {
		return err
	}
	_, err = file.Write(data)
	return errors.Join(err, file.Close())
}
