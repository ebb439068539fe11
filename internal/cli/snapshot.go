package cli

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"

	"github.com/fcos-prep/fcos-prep/internal/cli/build"
	"github.com/fcos-prep/fcos-prep/internal/cli/report"
	"github.com/fcos-prep/fcos-prep/internal/host/snapshot"
	"github.com/fcos-prep/fcos-prep/internal/model/distro"
)

func snapshotCommand(in *invocation) error {
	if len(in.args) > 0 {
		return usagef("snapshot takes no %q: name a tree with --root, and the output with -o", in.args[0])
	}
	directory := cmp.Or(in.root, "/")
	// Whatever the tree's links say, and however they change, a Root opens nothing outside it.
	root, err := os.OpenRoot(directory)
	if err != nil {
		return fmt.Errorf("cannot take a snapshot of %s: %w", directory, cmp.Or(errors.Unwrap(err), err))
	}
	defer func() { _ = root.Close() }()
	tree := &watchedTree{ReadLinkFS: root.FS().(fs.ReadLinkFS), directory: directory}
	taken, err := snapshot.Take(tree)
	if err != nil {
		return fmt.Errorf("cannot take a snapshot of %s: %w", directory, err)
	}
	system := taken.System
	if _, known := distro.VariantOf(system.OSReleaseIDs); !known {
		in.remark("this is not Fedora CoreOS, Flatcar or OpenShift by its os-release, so a spec has to name its " +
			"variant")
	}
	if taken.HasOwnConfig {
		in.remark("this node keeps no pristine /etc, so its own config is taken for the image's")
	}
	if unread := system.Snapshot.Unread; len(unread) > 0 {
		in.remark(fmt.Sprintf("it takes root to read %s, such as %s; the built-in facts hold there",
			report.Plural(len(unread), "path"), strings.Join(unread[:min(len(unread), 3)], ", ")))
	}
	text, err := system.Marshal()
	if err != nil {
		return err
	}
	return in.deliver(build.Contents{Bytes: text}, tree.read)
}

// watchedTree remembers the files that are read from it, so that the output replaces none of them.
type watchedTree struct {
	fs.ReadLinkFS
	directory string
	read      []string
}

func (t *watchedTree) Open(name string) (fs.File, error) {
	if info, err := t.Lstat(name); err == nil && info.Mode().IsRegular() {
		t.read = append(t.read, t.directory+"/"+name)
	}
	return t.ReadLinkFS.Open(name)
}
