package change

import (
	"errors"
	"maps"
	"path"
	"slices"

	"github.com/fcos-prep/fcos-prep/internal/config/ignition"
	"github.com/fcos-prep/fcos-prep/internal/host"
	"github.com/fcos-prep/fcos-prep/internal/host/record"
	"github.com/fcos-prep/fcos-prep/internal/syntax/paths"
)

// errStaysInForce ends the planning of a dropped path that only --prune would change.
var errStaysInForce = errors.New("the path stays in force")

// planDroppedPaths plans the recorded paths that the config no longer has, the deepest first.
// It comes before the config's own paths, which may take their place.
func (p *planning) planDroppedPaths() {
	for _, place := range slices.Backward(slices.Sorted(maps.Keys(p.old.Paths))) {
		if p.targets[place] != nil {
			continue
		}
		recorded := p.old.Paths[place]
		err := p.planDroppedPath(place, recorded)
		// A dropped user is named once, with all that the user has.
		if errors.Is(err, errStaysInForce) && recorded.KeysOf == "" {
			p.drop(place, pruneHintFor(recorded))
		}
		if errors.Is(err, errStaysInForce) || !p.concludeItem(place, nil, err) {
			p.plan.Record.Paths[place] = recorded
		}
	}
}

// pruneHintFor says what --prune would do to a dropped path.
func pruneHintFor(recorded record.Path) string {
	switch {
	case recorded.Kind == paths.Directory:
		return "apply --prune stops tracking it, and leaves its contents"
	case recorded.IsShared:
		return "apply --prune takes out what the config put there"
	}
	return "apply --prune removes it"
}

// planDroppedPath makes a path what it is without a config. A path that is like that already is simply forgotten.
func (p *planning) planDroppedPath(place string, recorded record.Path) error {
	if recorded.IsImplied {
		if found, _ := p.describe(place); found.Kind == paths.Directory {
			p.plan.Record.Paths[place] = recorded
		}
		return nil
	}
	if recorded.IsUnmasked {
		return p.planDroppedUnmasking(place)
	}
	directory, usersLink := host.Follow(p.node, paths.Parent(place))
	switch {
	case usersLink != "" && !p.mayPrune(place):
		return errStaysInForce
	case usersLink != "":
		return &blocker{reason: usersLinkBlocker(usersLink).reason, cure: "remove it"}
	case directory != paths.Parent(place):
		return nil // Someone has put a link above it, so what is found there now is not the recorded path.
	}
	found, err := p.describe(place)
	if err != nil || p.resumeRestoring(place, found) || !found.Exists() {
		return err
	}
	shipped, err := p.originalOf(place)
	switch {
	case err != nil:
		return err
	case recorded.Kind == paths.Directory && p.isGeneratedDirectory(place):
		return nil
	case recorded.Kind == paths.Directory:
		return p.planDroppedDirectory(place, found, shipped)
	case recorded.IsShared && found.Kind == paths.File:
		return p.planDroppedSharedFile(place, found, shipped)
	}
	return p.planDroppedWhole(place, shipped)
}

// isGeneratedDirectory reports whether the spec generates a directory, as in a rootless user's home.
// In the rendered config that directory counts as hand-written, so the record may have it.
func (p *planning) isGeneratedDirectory(place string) bool {
	entry := p.whole.EntryAt(place)
	return entry != nil && entry.Generated
}

// mayPrune reports whether a recorded path that is no target goes in this run.
// Some go without --prune, because the config still has their item and has only changed it.
func (p *planning) mayPrune(place string) bool {
	recorded := p.old.Paths[place]
	isNowGenerated := p.wanted.Files.Has(place)
	isLastKeyOfUser := recorded.KeysOf != "" && p.hasUser(recorded.KeysOf)
	isChangedMask := recorded.Target == maskTarget && p.unitItemAt(place) != nil
	return p.options.Prune || isNowGenerated || isLastKeyOfUser || isChangedMask
}

// unitItemAt returns the item of systemd.units whose file has a path, or nil.
func (p *planning) unitItemAt(place string) *ignition.Unit {
	for i, unit := range p.whole.Config.Units {
		if unit.Name.File() == place {
			return &p.whole.Config.Units[i]
		}
	}
	return nil
}

// planDroppedUnmasking brings back a mask of the vendor's, once the config no longer says mask: false.
func (p *planning) planDroppedUnmasking(place string) error {
	found, err := p.describe(place)
	shipped, _ := p.originalOf(place)
	item := p.unitItemAt(place)
	lacksVendorsMask := shipped.Exists() && !found.Exists()
	isStillUnmasked := item != nil && item.Unmasked
	switch {
	case err != nil:
		return err
	case !lacksVendorsMask, isStillUnmasked:
		return nil
	case !p.mayPrune(place):
		return errStaysInForce
	}
	p.restore(place, found, shipped, false)
	return nil
}

// planDroppedDirectory leaves the directory. One of the vendor's gets back its owner and mode. Any other keeps them,
// as they may be what protects its data.
func (p *planning) planDroppedDirectory(place string, found host.Object, shipped original) error {
	if found.Kind != paths.Directory {
		return nil
	}
	if !p.options.Prune {
		return errStaysInForce
	}
	if shipped.Kind == paths.Directory {
		p.changeOwnership(place, found, resetRecordedParts(found, p.old.Paths[place], shipped.Object))
	} else if len(p.node.List(place)) > 0 {
		p.note("%s is not in the config any more, but stays, as it is not empty", place)
	}
	p.plan.Record.Paths[place] = impliedDirectory()
	return nil
}

// planDroppedSharedFile takes the appends out. It removes the file if it is then empty, and not the vendor's.
func (p *planning) planDroppedSharedFile(place string, found host.Object, shipped original) error {
	recorded := p.old.Paths[place]
	info, err := p.node.Lstat(place)
	if err != nil {
		return err
	}
	var before, after string
	if len(recorded.Appended) > 0 {
		if before, err = p.read(place); err != nil {
			return err
		}
		after, _ = p.withAppends(place, before, appendedOf(recorded), nil)
	}
	ownership := found
	if shipped.Kind == paths.File {
		ownership = resetRecordedParts(found, recorded, shipped.Object)
	}
	isLeftEmpty := after == "" && int64(len(before)) == info.Size && shipped.Kind != paths.File
	switch {
	case !isLeftEmpty && after == before && ownership == found:
		return nil
	case !p.mayPrune(place):
		return errStaysInForce
	case isLeftEmpty:
		found.SHA256 = host.HashOf(before)
		p.restore(place, found, shipped, false)
		return nil
	case after == before:
		p.changeOwnership(place, found, ownership)
		return nil
	}
	_, err = p.editAppends(place, appendedOf(recorded), nil, ownership)
	return err
}

// planDroppedWhole removes a dropped file or link, or restores the vendor's version. One that has been edited goes
// only with Force, and a copy is kept.
func (p *planning) planDroppedWhole(place string, shipped original) error {
	found, err := p.examine(place)
	isFileOrLink := found.Kind == paths.File || found.Kind == paths.Link
	if err != nil || !isFileOrLink || found == shipped.Object {
		return err
	}
	if !p.mayPrune(place) {
		return errStaysInForce
	}
	isEdited := !p.isAsRecorded(place, found, shipped) && !found.HasContentsOf(shipped.Object)
	// A user can edit their own file of keys, and must not be able to keep their access by that.
	mayRemoveEdits := p.options.Force || p.old.Paths[place].KeysOf != ""
	switch {
	case isEdited && p.isGenerated(place, found):
		return nil
	case isEdited && !mayRemoveEdits:
		return &blocker{
			reason: "it is not in the config any more, but has been edited since the last apply",
			cure:   "remove it, or use --force, which keeps a copy",
		}
	case p.mountTable.Has(place):
		return &blocker{
			reason: "it is not in the config any more, but something is mounted on it",
			cure:   "unmount that",
		}
	}
	if p.old.Paths[place].KeysOf != "" {
		if err := p.mergeKeys(place, ""); err != nil {
			return err
		}
	}
	p.restore(place, found, shipped, isEdited)
	return nil
}

// restore puts the original in a file's or link's place, or removes the path if it has no original.
func (p *planning) restore(place string, found host.Object, shipped original, needsCopy bool) {
	e := p.startEdit(host.Removes, place, found)
	if shipped.Exists() {
		e.Verb = host.Writes
		e.Text = "restore the system's own " + place
	}
	if needsCopy {
		e.keepCopy(place, found)
	}
	if !shipped.Exists() || shipped.Kind == paths.Directory {
		e.remove(place, found)
	}
	if shipped.Exists() {
		e.restoreOriginal(place, shipped)
	}
	e.finish()
}

// resumeRestoring reports whether a run was cut short while it put the vendor's directory in the place of a file or
// link. It then plans to copy what is still missing.
func (p *planning) resumeRestoring(place string, found host.Object) bool {
	isHalfDone := !found.Exists() || found.Kind == paths.Directory
	wasDirectory := p.old.Paths[place].Kind == paths.Directory
	if !isHalfDone || wasDirectory || !p.wasCutShort(place) || !p.mayPrune(place) {
		return false
	}
	shipped, _ := p.originalOf(place)
	if shipped.Kind != paths.Directory {
		return false
	}
	e := p.startEdit(host.Writes, place, found)
	e.Text = "restore the system's own " + place
	e.restoreOriginal(place, shipped)
	e.finish()
	return true
}

// restoreOriginal copies the original, and for a directory all that it holds. A directory that is there stays.
func (e *edit) restoreOriginal(place string, shipped original) {
	if found, _ := e.describe(place); found.Kind != paths.Directory {
		e.put(host.Put{Path: place, Object: shipped.Object, Contents: []host.Piece{{File: shipped.file}}})
	}
	if shipped.Kind != paths.Directory {
		return
	}
	for _, name := range e.node.List(shipped.file) {
		found, _ := e.describe(path.Join(place, name))
		isCopied := found.Exists() && found.Kind != paths.Directory
		if inner, err := e.originalOf(path.Join(place, name)); !e.fail(err) && !isCopied {
			e.restoreOriginal(path.Join(place, name), inner)
		}
	}
}
