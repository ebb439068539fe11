package change

import (
	"path"
	"slices"
	"strings"

	"github.com/fcos-prep/fcos-prep/internal/config/ignition"
	"github.com/fcos-prep/fcos-prep/internal/host"
	"github.com/fcos-prep/fcos-prep/internal/host/inspect"
	"github.com/fcos-prep/fcos-prep/internal/host/record"
	"github.com/fcos-prep/fcos-prep/internal/syntax/paths"
)

// planWhole plans a symlink, or a file of which the config has all the contents.
func (p *planning) planWhole(t *target) (record.Path, error) {
	found, err := p.examine(t.place)
	if err != nil {
		return record.Path{}, err
	}
	unnamed := p.defaultObject(t.place, t.Kind)
	if t.Kind == paths.Link {
		unnamed = unnamed.WithOwnershipOf(p.ownerOfSymlink(t, found))
	}
	wanted, err := p.withNamedOwnership(unnamed, t, found)
	if err != nil {
		return record.Path{}, err
	}
	put := host.Put{Path: t.place}
	wanted.Target = t.Target
	if t.Kind == paths.File {
		if wanted.SHA256, put.Contents, err = p.contentsOf(t, found); err != nil {
			return record.Path{}, err
		}
	} else if found.Kind == paths.Link && path.Clean(found.Target) == path.Clean(t.Target) {
		wanted.Target = found.Target
	}
	recorded := p.newRecordOf(t, wanted)
	hasContents := found.HasContentsOf(wanted) || p.isKeptUpBySystem(t, wanted)
	// Whether other contents may be replaced is decided below, and their ownership then goes with them.
	mayTakeOver := t.Overwrite || !hasContents || p.isOriginal(t.place, found)
	if put.Object, err = p.ownershipToGive(recorded, t.place, found, mayTakeOver); err != nil {
		return recorded, err
	}
	switch {
	case !hasContents:
		return recorded, p.replace(t, found, put)
	case isStillLinked(p.node, t.place, p.old.Paths[t.place]):
		put.SHA256 = found.SHA256
		put.Contents = []host.Piece{{File: t.place}}
		p.write(found, put, false)
	case t.Kind == paths.File:
		p.changeOwnership(t.place, found, put.Object)
	case !found.HasOwnershipOf(put.Object):
		p.write(found, put, false)
	}
	return recorded, nil
}

// ownerOfSymlink returns the user and group of a symlink for which the config names none.
//
// Ignition takes those of what the link leads to at that moment, and for an absolute link it looks in the initramfs.
// That moment cannot be known afterwards, so a link that is as the config has had it keeps its owner.
func (p *planning) ownerOfSymlink(t *target, found host.Object) host.Object {
	recorded, isRecorded := p.old.Paths[t.place]
	isSameLink := found.Kind == paths.Link && path.Clean(found.Target) == path.Clean(t.Target)
	var owner host.Object
	switch {
	case isSameLink && !isRecorded:
		owner = found
	case isSameLink && recorded.Definition == t.definition():
		owner = recorded.Object
	case !path.IsAbs(t.Target):
		owner, _ = p.describe(path.Join(paths.Parent(t.place), t.Target))
	}
	return host.Object{UID: owner.UID, GID: owner.GID}
}

// isKeptUpBySystem reports whether a file such as /etc/subuid has the config's lines, beside those that useradd and its
// like have added since. That is enough as long as the config's text stays the same.
func (p *planning) isKeptUpBySystem(t *target, wanted host.Object) bool {
	isUnchanged := p.isAdopting || p.old.Paths[t.place].SHA256 == wanted.SHA256
	if !inspect.IsEditedBySystem(t.place) || !isUnchanged || t.Kind != paths.File || t.isFetched() {
		return false
	}
	text, err := p.read(t.place)
	file := &lineFile{place: t.place, text: text}
	for _, written := range t.Texts() {
		for line := range strings.Lines(written.Data) {
			if !file.has(line) {
				return false
			}
		}
	}
	return err == nil
}

func (p *planning) isOriginal(place string, found host.Object) bool {
	shipped, _ := p.originalOf(place)
	return found == shipped.Object
}

// replace plans to put something else in a path's place, if what is there may go.
func (p *planning) replace(t *target, found host.Object, put host.Put) error {
	needsCopy, err := p.checkReplaceable(t, found)
	if err != nil {
		return err
	}
	if inTheWay := p.blocked.mountFiles[t.place]; inTheWay != nil {
		return inTheWay
	}
	if err := p.mergeKeysOf(t, put); err != nil {
		return err
	}
	p.write(found, put, needsCopy)
	return nil
}

func (p *planning) write(found host.Object, put host.Put, needsCopy bool) {
	e := p.startEdit(host.Writes, put.Path, found)
	switch {
	case put.Kind == paths.Directory:
		e.Text = "create the directory " + put.Path
	case put.HardLinkTo != "":
		e.Text = "make " + put.Path + " a hard link to " + put.HardLinkTo
	case put.Kind == paths.Link:
		e.Text = "link " + put.Path + " to " + put.Target
	}
	if needsCopy {
		e.keepCopy(put.Path, found)
	}
	if found.Exists() && (found.Kind == paths.Directory || put.Kind == paths.Directory) {
		e.remove(put.Path, found)
	}
	e.put(put)
	e.finish()
}

// checkReplaceable fails unless what is at a target's path may go, and says whether a copy of it has to be kept.
//
// What a config or the vendor has put there goes without a copy. The rest goes with a copy, and only if the user has
// said so: by --force or, for a path that the record lacks, by overwrite: true. A directory goes only if it is empty.
func (p *planning) checkReplaceable(t *target, found host.Object) (needsCopy bool, err error) {
	switch {
	case !found.Exists():
		return false, nil
	case found.Kind == paths.Directory && p.holdsNothing(t.place):
		return false, nil
	case found.Kind != paths.File && found.Kind != paths.Link:
		return false, &blocker{reason: "a " + string(found.Kind) + " is in its place", cure: "move that away"}
	case p.mountTable.Has(t.place):
		return false, &blocker{reason: "something is mounted on it", cure: "unmount that"}
	}
	shipped, err := p.originalOf(t.place)
	if err != nil {
		return false, err
	}
	recorded, isRecorded := p.old.Paths[t.place]
	isRecorded = isRecorded && !recorded.IsImplied
	mayOverwrite := t.Overwrite || t.replacesVendorFile
	switch {
	case isRecorded && p.isAsRecorded(t.place, found, shipped), p.isGenerated(t.place, found):
		return false, nil
	case !isRecorded && found.Kind == paths.Link && p.enablesRecordedUnit(t.place):
		return false, nil
	case !isRecorded && mayOverwrite && found.HasContentsOf(shipped.Object):
		return false, nil
	case !isRecorded && t.keysOf != "" && p.holdsOnlyLinesOf(t.place, t.Contents.Data):
		return false, nil
	case p.options.Force, t.Overwrite && (!isRecorded || recorded.IsShared):
		return true, nil
	case isRecorded:
		return false, edited("it has been edited")
	case found.Kind != t.Kind:
		return false, unrecorded("a " + string(found.Kind) + " is in its place")
	}
	return false, unrecorded("the node has a different version")
}

// enablesRecordedUnit reports whether a path is one of the links by which the record has a unit enabled.
func (p *planning) enablesRecordedUnit(place string) bool {
	for _, unit := range p.old.Units {
		if slices.Contains(unit.Links, place) {
			return true
		}
	}
	return false
}

// isAsRecorded reports whether a recorded path holds only what the config and the vendor have put there.
func (p *planning) isAsRecorded(place string, found host.Object, shipped original) bool {
	recorded := p.old.Paths[place]
	if isStillLinked(p.node, place, recorded) {
		return true
	}
	if !recorded.IsShared {
		return found.HasContentsOf(recorded.Object)
	}
	text, err := p.originalText(shipped)
	return err == nil && found.SHA256 == host.HashOf(text+strings.Join(appendedOf(recorded), ""))
}

// isStillLinked reports whether a path is the hard link that the record has. A change of its owner or mode would change
// the other name too.
func isStillLinked(node host.Observer, place string, recorded record.Path) bool {
	return recorded.HardLinkTo != "" && node.IsSameFile(place, recorded.HardLinkTo)
}

func (p *planning) isGenerated(place string, found host.Object) bool {
	if found.Kind != paths.File {
		return false
	}
	file, err := p.node.OpenPlace(place)
	if err != nil {
		return false
	}
	defer func() { _ = file.Close() }()
	start := make([]byte, len(ignition.Marker)+1)
	count, _ := file.Read(start)
	hash, isRecorded := p.old.Generated[place]
	return ignition.IsGenerated(string(start[:count])) && (!isRecorded || hash == found.SHA256)
}
