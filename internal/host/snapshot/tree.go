package snapshot

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/fcos-prep/fcos-prep/internal/model/distro"
	"github.com/fcos-prep/fcos-prep/internal/syntax/paths"
)

// maxFileSize bounds how much of a file is read. The largest file that is needed is Quadlet's program.
const maxFileSize = 128 << 20

// tree is a system's files as shipped. Its links lead where they would if it were the root.
type tree struct {
	root fs.FS
	// etc is the directory that stands for /etc.
	etc string
	// unread are the paths that it takes root to read.
	unread []string
	// err is the first failure that is neither a missing file nor a missing privilege.
	err error
}

func newTree(root fs.FS) *tree {
	t := &tree{root: root, etc: "/etc"}
	// Some packages keep defaults in /usr/etc, which does not make it ostree's.
	if t.kind("/usr/etc/passwd") == paths.File {
		t.etc = t.resolve("/usr/etc")
	} else if len(t.list("/usr/share/flatcar/etc")) > 0 {
		t.etc = t.resolve("/usr/share/flatcar/etc")
	}
	return t
}

// name returns the name that a resolved path has in t.root.
func (t *tree) name(place string) string {
	if paths.Within(place, "/etc") {
		place = paths.Rebase(place, "/etc", t.etc)
	}
	return cmp.Or(place[1:], ".")
}

// isState reports whether a resolved path belongs to a running node, and not to its image.
func isState(place string) bool {
	return paths.WithinAny(paths.Parent(place),
		"/boot", "/dev", "/home", "/media", "/mnt", "/oem", "/proc", "/root", "/run", "/srv", "/sys", "/sysroot",
		"/tmp", "/var")
}

func (t *tree) isBooted() bool {
	_, err := fs.Lstat(t.root, "run/systemd/system")
	return err == nil
}

// recordError keeps what went wrong in reading a path. A missing file is no failure.
func (t *tree) recordError(place string, err error) {
	switch {
	case err == nil, errors.Is(err, fs.ErrNotExist):
	case errors.Is(err, fs.ErrPermission):
		t.unread = append(t.unread, place)
	case t.err == nil:
		t.err = fmt.Errorf("reading %s: %w", place, cmp.Or(errors.Unwrap(err), err))
	}
}

// readlink takes a path whose directory is resolved.
func (t *tree) readlink(place string) (string, bool) {
	if isState(place) {
		return "", false
	}
	target, err := fs.ReadLink(t.root, t.name(place))
	return target, err == nil
}

func (t *tree) resolve(p string) string { return paths.Resolve(p, t.readlink) }

// stat follows links. It returns nil where there is nothing to see.
func (t *tree) stat(p string) fs.FileInfo {
	place := t.resolve(p)
	if isState(place) {
		return nil
	}
	info, err := fs.Lstat(t.root, t.name(place))
	if errors.Is(err, fs.ErrPermission) {
		t.recordError(place, err)
	}
	return info
}

// kind is empty for what is missing, or is a device or a pipe, which must not be opened.
func (t *tree) kind(p string) paths.Kind {
	switch info := t.stat(p); {
	case info == nil:
	case info.IsDir():
		return paths.Directory
	case info.Mode().IsRegular():
		return paths.File
	}
	return ""
}

// read returns the contents of a file, or "".
func (t *tree) read(p string) string {
	if t.kind(p) != paths.File {
		return ""
	}
	place := t.resolve(p)
	file, err := t.root.Open(t.name(place))
	if err != nil {
		t.recordError(place, err)
		return ""
	}
	defer func() { _ = file.Close() }()
	var contents strings.Builder
	_, err = io.Copy(&contents, io.LimitReader(file, maxFileSize))
	t.recordError(place, err)
	return contents.String()
}

// list returns the entries of a directory whose names can be shown, sorted.
func (t *tree) list(p string) []fs.DirEntry {
	if t.kind(p) != paths.Directory {
		return nil
	}
	place := t.resolve(p)
	entries, err := fs.ReadDir(t.root, t.name(place))
	t.recordError(place, err)
	return slices.DeleteFunc(entries, func(entry fs.DirEntry) bool { return !distro.IsPlace("/" + entry.Name()) })
}

// settingFiles returns the files with a suffix in the order of their names.
// If several directories have a file of one name, the first directory's counts, as for all of systemd's settings.
func (t *tree) settingFiles(suffix string, directories ...string) (files []string) {
	byName := map[string]string{}
	for _, directory := range slices.Backward(directories) {
		for _, entry := range t.list(directory) {
			if path.Ext(entry.Name()) == suffix {
				byName[entry.Name()] = directory + "/" + entry.Name()
			}
		}
	}
	for _, name := range slices.Sorted(maps.Keys(byName)) {
		files = append(files, byName[name])
	}
	return files
}

// vendorAndLocal returns the directories in which systemd looks for one kind of setting, the strongest first.
func vendorAndLocal(name string) []string {
	return []string{"/etc/" + name, "/usr/local/lib/" + name, "/usr/lib/" + name}
}
