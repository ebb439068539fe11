package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"strings"

	"github.com/fcos-prep/fcos-prep/internal/cli/build"
	"github.com/fcos-prep/fcos-prep/internal/cli/report"
	"github.com/fcos-prep/fcos-prep/internal/config/ignition"
	"github.com/fcos-prep/fcos-prep/internal/finding"
	"github.com/fcos-prep/fcos-prep/internal/host/snapshot"
	"github.com/fcos-prep/fcos-prep/internal/model/distro"
	"github.com/fcos-prep/fcos-prep/internal/model/machine"
	"github.com/fcos-prep/fcos-prep/internal/vm"
	"github.com/fcos-prep/fcos-prep/internal/vm/hardware"
	"github.com/fcos-prep/fcos-prep/internal/vm/verdict"
)

func snapshotCommand(in *invocation) error {
	if len(in.args) > 0 {
		return usagef("snapshot takes no %q: name a tree with --root, and the output with -o", in.args[0])
	}
	switch {
	case in.remote.isAgent:
		return in.serveWorkstation()
	case in.vm.image != "" && in.remote.address != "":
		return usagef("--host and --image each name a system: drop one")
	case in.vm.image != "":
		return in.snapshotImage()
	case in.remote.address != "":
		return in.snapshotHost()
	}
	taken, read, err := takeSnapshot(in.root)
	if err != nil {
		return err
	}
	return in.deliverSnapshot(taken, read)
}

// takenSnapshot is a snapshot, with what the user should know about it.
type takenSnapshot struct {
	Text    []byte
	Remarks []string
}

// takeSnapshot records a tree, by default this system. It also returns the files that it has read.
func takeSnapshot(directory string) (result takenSnapshot, read []string, err error) {
	directory = cmp.Or(directory, "/")
	// Whatever the tree's links say, and however they change, a Root opens nothing outside it.
	root, err := os.OpenRoot(directory)
	if err != nil {
		return result, nil, fmt.Errorf("cannot take a snapshot of %s: %w", directory, cmp.Or(errors.Unwrap(err), err))
	}
	defer func() { _ = root.Close() }()
	tree := &watchedTree{ReadLinkFS: root.FS().(fs.ReadLinkFS), directory: directory}
	taken, err := snapshot.Take(tree)
	if err != nil {
		return result, nil, fmt.Errorf("cannot take a snapshot of %s: %w", directory, err)
	}
	remark := func(text string) { result.Remarks = append(result.Remarks, text) }
	system := taken.System
	if _, known := distro.VariantOf(system.OSReleaseIDs); !known {
		remark("this is not Fedora CoreOS, Flatcar or OpenShift by its os-release, so a spec has to name its variant")
	}
	if taken.HasOwnConfig {
		remark("this node has no unmodified copy of /etc, so its own changes count as part of the image")
	}
	if unread := system.Snapshot.Unread; len(unread) > 0 {
		remark(fmt.Sprintf("it takes root to read %s, such as %s; built-in facts are used for those",
			report.Plural(len(unread), "path"), strings.Join(unread[:min(len(unread), 3)], ", ")))
	}
	result.Text, err = system.Marshal()
	return result, tree.read, err
}

func (in *invocation) deliverSnapshot(taken takenSnapshot, inputs []string) error {
	for _, remark := range taken.Remarks {
		in.remark(remark)
	}
	return in.deliver(build.Contents{Bytes: taken.Text}, inputs)
}

// snapshotImage boots an image with an empty config, and has the copy of fcos-prep in the guest take the snapshot.
func (in *invocation) snapshotImage() error {
	if in.root != "" {
		return usagef("--root and --image each name a system: drop one")
	}
	image, err := in.inspectImage()
	if err != nil {
		return err
	}
	empty := new(ignition.Config)
	needs := hardware.Of(empty, false, new(finding.List))
	judge := &verdict.Judge{Machine: machine.New(distro.FCOS(), machine.Image{}, empty), Secrets: &in.secrets}
	const emptyConfig = `{"ignition": {"version": "3.0.0"}}`
	return in.withVM(image, needs, []byte(emptyConfig), io.Discard, func(ctx context.Context, booted *vm.VM) error {
		taken, err := booted.Snapshot(ctx, judge)
		if err != nil {
			return err
		}
		for line := range strings.Lines(string(taken.Stderr)) {
			in.remark(strings.TrimPrefix(strings.TrimSpace(line), "fcos-prep: "))
		}
		if taken.Status != 0 {
			return failure
		}
		return in.deliver(build.Contents{Bytes: taken.Stdout}, []string{image.File})
	})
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
