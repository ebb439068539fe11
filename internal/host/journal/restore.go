package journal

import (
	"fmt"
	"path"
	"slices"

	"github.com/fcos-prep/fcos-prep/internal/host"
	"github.com/fcos-prep/fcos-prep/internal/host/record"
	"github.com/fcos-prep/fcos-prep/internal/syntax/paths"
)

// Undo says how the paths and accounts are restored.
type Undo struct {
	// Take logs a step and does its operations. In a dry run it only logs.
	// A step without a text is not logged.
	Take  func(host.Step, ...host.Operation) error
	IsDry bool
	// CopyDirectory gets a copy of each file that has been edited since the run.
	CopyDirectory string
	// gone has the paths that the undo has removed, which a dry run cannot see on the node.
	gone map[string]bool
}

// Restore puts back the paths and the accounts. It goes on after a failure, and returns the first.
//
// The record goes back first. Removals come before the other paths, which also frees room on a full disk.
// A directory stays if anything is left in it.
func (j *Journal) Restore(undo Undo) (first error) {
	undo.gone = map[string]bool{}
	keepFirst := func(err error) {
		if first == nil {
			first = err
		}
	}
	places := slices.DeleteFunc(j.Places(), func(place string) bool { return place == record.File })
	recordErr := j.restoreRecord(undo)
	for _, place := range slices.Backward(places) {
		keepFirst(j.removeNew(j.saved[place], undo))
	}
	if recordErr != nil { // The removals may have made room for it.
		keepFirst(j.restoreRecord(undo))
	}
	keepFirst(j.restoreAccounts(undo))
	for _, place := range places {
		keepFirst(j.restoreOld(j.saved[place], undo))
	}
	return first
}

// restoreRecord puts back the record from before the run. It logs no step.
func (j *Journal) restoreRecord(undo Undo) error {
	found, _ := host.Examine(j.node, record.File)
	switch saved := j.saved[record.File]; {
	case saved == nil, found == saved.Before: // A full disk may be why the run has not written it.
		return nil
	case saved.Before.Exists():
		return undo.Take(host.Step{}, j.putBack(saved))
	}
	return undo.Take(host.Step{}, host.Unlink{Path: record.File})
}

func (j *Journal) putBack(saved *savedPath) host.Put {
	return host.Put{
		Path: saved.Path, Object: saved.Before, Label: saved.Label,
		Contents: []host.Piece{{File: j.copyOf(saved.Path)}},
	}
}

// removeNew clears a path that had nothing before, or whose old object cannot simply be put over the new one.
func (j *Journal) removeNew(saved *savedPath, undo Undo) error {
	if saved.IsOnlyOwnership || j.isOutOfReach(saved.Path) {
		return nil
	}
	found, err := host.Describe(j.node, saved.Path)
	isDirectory := found.Kind == paths.Directory
	canBeReplaced := saved.Before.Exists() && isDirectory == (saved.Before.Kind == paths.Directory)
	if err != nil || !found.Exists() || canBeReplaced {
		return err
	}
	step := host.Step{Text: "remove " + saved.Path, Verb: host.Removes, Subject: saved.Path}
	if isDirectory {
		return j.removeDirectory(saved, step, undo)
	}
	if found, err = host.Examine(j.node, saved.Path); err != nil {
		return err
	}
	holdsOtherData := !found.HasContentsOf(saved.After) && found.SHA256 != host.HashOf("")
	var operations []host.Operation
	switch {
	case saved.IsByproduct && holdsOtherData:
		return nil
	case saved.IsByproduct:
		step = host.Step{}
	case saved.isEdited(found):
		operations = undo.keepCopy(&step, found)
	}
	err = undo.Take(step, append(operations, host.Unlink{Path: saved.Path})...)
	undo.gone[saved.Path] = err == nil
	if saved.IsByproduct {
		return nil // It may be in use, as a mountpoint.
	}
	return err
}

func (j *Journal) removeDirectory(saved *savedPath, step host.Step, undo Undo) error {
	isLeft := func(name string) bool { return !undo.gone[path.Join(saved.Path, name)] }
	isEmpty := !slices.ContainsFunc(j.node.List(saved.Path), isLeft)
	switch {
	case isEmpty:
		// A directory that cannot be removed, such as a mountpoint, does no harm.
		undo.gone[saved.Path] = undo.Take(host.Step{}, host.Unlink{Path: saved.Path}) == nil
	case saved.Before.Exists():
		return fmt.Errorf("cannot %s: it is a directory now, and holds data", step.Text)
	}
	return nil
}

// keepCopy returns the operations that copy a step's subject, and adds that to the step's text.
func (undo Undo) keepCopy(step *host.Step, found host.Object) []host.Operation {
	copied := undo.CopyDirectory + step.Subject
	step.Text += ", and keep the edited one as " + copied
	return host.Copy(step.Subject, found, copied)
}

// currentObject returns what is at a saved path now. A file has its SHA256 only if the saved objects have one.
func (j *Journal) currentObject(saved *savedPath, undo Undo) (host.Object, error) {
	switch {
	case undo.gone[saved.Path], j.isOutOfReach(saved.Path):
		return host.Object{}, nil
	case saved.IsOnlyOwnership:
		return host.Describe(j.node, saved.Path)
	}
	return host.Examine(j.node, saved.Path)
}

// restoreOld puts back what a path held before the run.
//
//   - A path that has its old contents gets back only its owner and mode. But a hard link that the run has made
//     becomes a file of its own again.
//   - A file or link that has been edited since the run is first copied to Undo.CopyDirectory.
//   - A file keeps a stricter mode that someone has given it since the run.
func (j *Journal) restoreOld(saved *savedPath, undo Undo) error {
	if !saved.Before.Exists() {
		return nil
	}
	found, err := j.currentObject(saved, undo)
	step := host.Step{Text: "restore " + saved.Path, Verb: host.Writes, Subject: saved.Path}
	switch {
	case err != nil:
		return err
	case saved.IsLinked && found.HasContentsOf(saved.Before):
		return undo.Take(step, j.putBack(saved))
	case found == saved.Before, saved.isRestoredWithStricterMode(found):
		return nil
	case found.HasContentsOf(saved.Before) && found.Kind != paths.Link:
		step = host.Step{Text: "restore the owner and mode of " + saved.Path, Verb: host.Changes, Subject: saved.Path}
		return undo.Take(step, host.SetOwnership{Path: saved.Path, Object: saved.Before})
	case saved.IsOnlyOwnership:
		return nil
	case saved.isEdited(found) && found.Kind != paths.Directory:
		operations := undo.keepCopy(&step, found)
		return undo.Take(step, append(operations, j.putBack(saved))...)
	}
	put := j.putBack(saved)
	if saved.hasStricterMode(found) {
		put.Mode = found.Mode
	}
	return undo.Take(step, put)
}

// hasStricterMode reports whether someone has given a file a mode since the run that allows no more than the old one.
// An undo keeps that mode, as it may be what protects the file.
func (s *savedPath) hasStricterMode(found host.Object) bool {
	isFile := found.Kind == paths.File && s.Before.Kind == paths.File
	return isFile && found.Mode != s.After.Mode && found.Mode&^s.Before.Mode == 0
}

// isRestoredWithStricterMode is for an undo that was cut short after it had put back a file with such a mode.
func (s *savedPath) isRestoredWithStricterMode(found host.Object) bool {
	withOldMode := found
	withOldMode.Mode = s.Before.Mode
	return withOldMode == s.Before && !s.After.HasContentsOf(s.Before) && s.hasStricterMode(found)
}
