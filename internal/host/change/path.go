package change

import (
	"cmp"
	"errors"
	"maps"
	"slices"

	"github.com/fcos-prep/fcos-prep/internal/host"
	"github.com/fcos-prep/fcos-prep/internal/host/inspect"
	"github.com/fcos-prep/fcos-prep/internal/host/record"
	"github.com/fcos-prep/fcos-prep/internal/syntax/paths"
)

// planPaths plans each directory before what is in it, and the hard links after the files that they name.
func (p *planning) planPaths() {
	var hardLinks []*target
	for _, place := range slices.Sorted(maps.Keys(p.targets)) {
		if t := p.targets[place]; t.Hard {
			hardLinks = append(hardLinks, t)
		} else {
			p.planPath(t)
		}
	}
	for _, t := range hardLinks {
		p.planPath(t)
	}
	p.planUnmasking()
	p.recordImpliedDirectories()
}

// planPath plans one target and records it. A target that is not planned keeps its old record.
func (p *planning) planPath(t *target) {
	recorded, err := p.decidePath(t)
	item, at := t.item()
	if p.concludeItem(item, at, err) {
		p.plan.Record.Paths[t.place] = recorded
		return
	}
	if errors.As(err, new(*blocker)) {
		p.blocked.paths[t.place] = true
	}
	if old, isRecorded := p.old.Paths[t.place]; isRecorded {
		p.plan.Record.Paths[t.place] = old
	}
}

func (p *planning) decidePath(t *target) (record.Path, error) {
	if t.usersLink != "" {
		return record.Path{}, usersLinkBlocker(t.usersLink)
	}
	excuse := p.inspector.ExcuseForPath(t.place)
	if excuse == inspect.VolatilePath {
		return record.Path{}, errLeftOut // What Ignition writes there is gone when the system starts.
	}
	if err := p.checkReachable(t.place, excuse); err != nil {
		return p.decideUnreachable(t, err)
	}
	if err := p.checkParents(t.place); err != nil {
		return record.Path{}, err
	}
	if excuse == inspect.ChangedByOwnCommand || excuse == inspect.RewrittenBySystem {
		return p.decideChangingPath(t)
	}
	return p.decideByKind(t)
}

func (p *planning) decideByKind(t *target) (record.Path, error) {
	switch {
	case t.Hard:
		return p.planHardLink(t)
	case t.Kind == paths.Directory:
		return p.planDirectory(t)
	case t.isShared():
		return p.planSharedFile(t)
	}
	return p.planWhole(t)
}

func usersLinkBlocker(link string) *blocker {
	return &blocker{
		reason: link + " is a link that a user could have placed",
		cure:   "remove it, or name its target in the config",
	}
}

// decideChangingPath is for a path that a healthy node rewrites or removes, as when a unit deletes a token after its
// first use. As long as the config says the same about the path, the node's version stays.
//
// A node without a record has got such a path from Ignition, if it already has the config's units.
func (p *planning) decideChangingPath(t *target) (record.Path, error) {
	old := p.old.Paths[t.place]
	_, isTargetReplaced := p.future.objects[old.HardLinkTo]
	mustFollowTarget := isTargetReplaced && p.node.IsSameFile(t.place, old.HardLinkTo)
	if p.wasCutShort(old.HardLinkTo) {
		// The run that was cut short may have replaced the target, and have left this name with the old file.
		found, _ := p.examine(t.place)
		mustFollowTarget = mustFollowTarget || found.HasContentsOf(old.Object)
	}
	if old.Definition == t.definition() && !mustFollowTarget {
		return old, nil
	}
	if p.isAdopting && p.hasAllUnits() {
		return p.recordAsWritten(t)
	}
	return p.decideByKind(t)
}

// hasAllUnits reports whether the config has hand-written units, and the node has them all as they are written.
func (p *planning) hasAllUnits() bool {
	if p.hasAllUnitsAnswer == nil {
		p.hasAllUnitsAnswer = new(p.compareAllUnits())
	}
	return *p.hasAllUnitsAnswer
}

func (p *planning) compareAllUnits() bool {
	hasOne := false
	for _, t := range p.targets {
		if !t.replacesVendorFile || t.Kind != paths.File {
			continue
		}
		if text, err := p.node.ReadFile(t.place); err != nil || text != t.Contents.Data {
			return false
		}
		hasOne = true
	}
	return hasOne
}

// recordAsWritten returns the record of a target that Ignition has written, without a look at the node.
func (p *planning) recordAsWritten(t *target) (record.Path, error) {
	object, err := p.withNamedOwnership(p.defaultObject(t.place, t.Kind), t, host.Object{})
	object.Target = t.Target
	var pieces []host.Piece
	for _, text := range t.Texts() {
		pieces = append(pieces, host.Piece{Text: text.Data})
	}
	if t.Kind == paths.File && !t.isFetched() {
		object.SHA256, _ = host.HashOfPieces(p.node, pieces...)
	}
	if t.Hard {
		linked := p.whole.Resolve(t.Target)
		object, err = p.examine(linked)
		if !object.Exists() {
			object.Kind = paths.File
		}
		return record.Path{Object: object, Definition: t.definition(), HardLinkTo: linked}, err
	}
	recorded := p.newRecordOf(t, object)
	recorded.IsShared = t.isShared()
	if recorded.IsShared && !t.isFetched() {
		for _, piece := range pieces {
			recorded.Appended = append(recorded.Appended, []byte(piece.Text))
		}
	}
	return recorded, err
}

// checkReachable fails if a write to a path would land on another filesystem than Ignition's did.
func (p *planning) checkReachable(place string, excuse inspect.Excuse) error {
	if excuse == inspect.CoveredByConfigsMount {
		if cover := p.whole.Resolve(p.whole.MountHolding(place).Where); p.mountTable.Has(cover) {
			return &blocker{reason: "the mount on " + cover + " covers it", cure: provisionAnew}
		}
		return nil
	}
	for directory := range paths.Upward(place) {
		if directory == "/" || !p.whole.IgnitionMounts(directory) {
			continue
		}
		if p.blocked.filesystems[directory] {
			return &blocker{reason: "it belongs on the filesystem for " + directory, cure: mendFilesystem}
		}
		if p.mountTable.Has(directory) {
			continue
		}
		if p.comingMounts[directory] {
			p.plan.WaitsForMounts = true
			p.note("%s will be set up once %s is mounted", place, directory)
			return errLeftOut
		}
		return notMounted("it", directory)
	}
	return nil
}

func notMounted(what, mountpoint string) *blocker {
	return &blocker{
		reason: what + " belongs on the filesystem for " + mountpoint + ", which is not mounted",
		cure:   "mount it",
	}
}

// decideUnreachable lets a path that cannot be looked at pass, as long as there is nothing new to write.
func (p *planning) decideUnreachable(t *target, reason error) (record.Path, error) {
	if old := p.old.Paths[t.place]; old.Definition == t.definition() {
		return old, nil
	}
	_, isOnBlockedFilesystem := paths.Closest(p.blocked.filesystems, t.place)
	if p.isAdopting && !isOnBlockedFilesystem && !errors.Is(reason, errLeftOut) {
		return p.recordAsWritten(t)
	}
	return record.Path{}, reason
}

func (p *planning) planDirectory(t *target) (record.Path, error) {
	found, err := p.examine(t.place)
	if err != nil {
		return record.Path{}, err
	}
	wanted, err := p.sharedOwnership(t, found)
	if err != nil {
		return record.Path{}, err
	}
	recorded := p.newRecordOf(t, wanted)
	if found.Kind != paths.Directory {
		return recorded, p.replace(t, found, host.Put{Path: t.place, Object: wanted})
	}
	// Even with overwrite: true, a directory keeps what is in it.
	given, err := p.ownershipToGive(recorded, t.place, found, t.Overwrite || p.isKnownDirectory(t.place))
	if err == nil {
		p.changeOwnership(t.place, found, given)
	}
	return recorded, err
}

// isKnownDirectory reports whether a directory came from the system or from a config, and not from someone's hand.
func (p *planning) isKnownDirectory(place string) bool {
	if _, isRecorded := p.old.Paths[place]; isRecorded {
		return true
	}
	shipped, _ := p.originalOf(place)
	isSystemDirectory, _ := p.whole.SystemDirectory(place)
	home := p.whole.HomeHolding(place)
	_, isForKeys := p.accounts.keyDirectories[place]
	belongsToUser := isForKeys || (home != nil && home.Place == place)
	return shipped.Exists() || isSystemDirectory || belongsToUser || p.mountTable.Has(place)
}

// recordImpliedDirectories notes the directories above the config's paths, so that a later config may name them.
func (p *planning) recordImpliedDirectories() {
	recorded := p.plan.Record.Paths
	maps.DeleteFunc(recorded, func(place string, entry record.Path) bool {
		found, isPlanned := p.future.objects[place]
		return entry.IsImplied && isPlanned && found.Kind != paths.Directory
	})
	for _, place := range slices.Collect(maps.Keys(recorded)) {
		for directory := range paths.Upward(paths.Parent(place)) {
			if _, isRecorded := recorded[directory]; isRecorded || directory == "/" {
				break
			}
			recorded[directory] = impliedDirectory()
		}
	}
}

func impliedDirectory() record.Path {
	return record.Path{Object: host.Object{Kind: paths.Directory}, IsImplied: true}
}

// planHardLink links a path anew if it is not the target's file, or if the plan replaces that file.
func (p *planning) planHardLink(t *target) (record.Path, error) {
	directory, usersLink := host.Follow(p.node, p.whole.Resolve(paths.Parent(t.Target)))
	if usersLink != "" {
		return record.Path{}, usersLinkBlocker(usersLink)
	}
	linked := paths.Rebase(t.Target, paths.Parent(t.Target), directory)
	wanted, targetErr := p.examine(linked)
	found, err := p.examine(t.place)
	if err = cmp.Or(targetErr, err); err != nil {
		return record.Path{}, err
	}
	if wanted.Kind != paths.File && wanted.Kind != paths.Link {
		return record.Path{}, &blocker{
			reason: "there is no file at its target, " + linked,
			cure:   "create that file first",
		}
	}
	recorded := record.Path{Object: wanted, Definition: t.definition(), HardLinkTo: linked}
	isLinked := found.Exists() && p.node.IsSameFile(t.place, linked)
	_, isTargetReplaced := p.future.objects[linked]
	if isLinked && !isTargetReplaced {
		return recorded, nil
	}
	put := host.Put{Path: t.place, Object: wanted, HardLinkTo: linked}
	if isLinked {
		p.write(found, put, false)
		return recorded, nil
	}
	return recorded, p.replace(t, found, put)
}
