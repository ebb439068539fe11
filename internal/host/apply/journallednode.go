package apply

import (
	"path"
	"strings"

	"github.com/fcos-prep/fcos-prep/internal/host"
	"github.com/fcos-prep/fcos-prep/internal/host/journal"
	"github.com/fcos-prep/fcos-prep/internal/syntax/paths"
)

// journalledNode is a node on which each change is saved before it is made.
type journalledNode struct {
	host.Node
	run *run
}

func (n *journalledNode) Do(operation host.Operation) error {
	if err := n.run.begin(); err != nil {
		return err
	}
	var err error
	switch op := operation.(type) {
	case host.Put:
		if !isOwnState(op.Path) {
			op.Label = n.run.labelFor(op)
			operation = op
		}
		err = n.savePut(op)
	case host.Write:
		err = n.saveGenerated(op.Path, host.Object{Kind: paths.File, Mode: 0o644, SHA256: host.HashOf(op.Contents)})
	case host.Remove:
		err = n.saveGenerated(op.Path, host.Object{})
	case host.Unlink:
		err = n.save(op.Path, host.Object{})
	case host.SetOwnership:
		err = n.run.journal.SaveOwnership(op.Path, op.Object)
	}
	if err != nil {
		return journalError(err)
	}
	return n.Node.Do(operation)
}

// isOwnState reports whether a path holds apply's own bookkeeping, which is never journalled.
func isOwnState(place string) bool {
	return paths.WithinAny(place, host.StateDirectory, host.DataDirectory)
}

func (n *journalledNode) save(place string, after host.Object) error {
	if isOwnState(place) {
		return nil
	}
	return n.run.journal.Save(place, after)
}

// savePut saves what a Put replaces. Of an account file, it saves only which accounts' lines change.
func (n *journalledNode) savePut(op host.Put) error {
	if _, err := n.Lstat(op.Path); err != nil {
		n.run.made[op.Path] = true
	}
	if op.HardLinkTo != "" {
		return n.run.journal.SaveBeforeLinking(op.Path, op.Object)
	}
	if !journal.IsAccountFile(op.Path) {
		return n.save(op.Path, op.Object)
	}
	var text strings.Builder
	if err := host.CopyPieces(&text, n.Node, op.Contents...); err != nil {
		return err
	}
	if err := n.run.journal.SaveOwnership(op.Path, op.Object); err != nil {
		return err
	}
	return n.run.journal.ExpectLines(op.Path, text.String())
}

// saveGenerated is for a path that package sections replaces or removes. It does so without asking, so a file that has
// been edited since the record is first copied to where it outlasts the journal.
func (n *journalledNode) saveGenerated(name string, after host.Object) error {
	directory, _ := host.Follow(n, paths.Parent(name))
	place := path.Join(directory, path.Base(name))
	r := n.run
	isRecorded := r.old != nil && r.old.Generated[name] != ""
	if isRecorded && !r.journal.IsAsLeft(place) {
		found, err := host.Examine(n.Node, place)
		if err == nil && found.Kind == paths.File && found.SHA256 != r.old.Generated[name] {
			copied := r.copyDirectory() + place
			r.note("%s has been edited, and is kept as %s", name, copied)
			if err := r.take(host.Step{}, host.Copy(place, found, copied)...); err != nil {
				return err
			}
		}
	}
	return n.save(place, after)
}
