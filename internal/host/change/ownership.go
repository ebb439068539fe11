package change

import (
	"fmt"
	"slices"

	"github.com/fcos-prep/fcos-prep/internal/config/ignition"
	"github.com/fcos-prep/fcos-prep/internal/host"
	"github.com/fcos-prep/fcos-prep/internal/host/record"
	"github.com/fcos-prep/fcos-prep/internal/input/spec"
	"github.com/fcos-prep/fcos-prep/internal/model/machine"
	"github.com/fcos-prep/fcos-prep/internal/plan"
	"github.com/fcos-prep/fcos-prep/internal/syntax/paths"
	"github.com/fcos-prep/fcos-prep/pkg/users"
)

const setgid = 0o2000

// defaultObject returns the owner and mode of a path that Ignition makes without being told either.
// The path is root's, but a setgid directory hands down its group. The directories for SSH keys are their user's.
func (p *planning) defaultObject(place string, kind paths.Kind) host.Object {
	object := host.Object{Kind: kind}
	switch kind {
	case paths.File:
		object.Mode = 0o644
	case paths.Directory:
		object.Mode = 0o755
	}
	if user, isForKeys := p.accounts.keyDirectories[place]; isForKeys {
		return host.Object{Kind: kind, Mode: 0o700, UID: user.UID, GID: user.GID}
	}
	if parent := p.nearestDirectory(paths.Parent(place)); parent.Mode&setgid != 0 {
		object.GID = parent.GID
		if kind == paths.Directory {
			object.Mode |= setgid
		}
	}
	return object
}

func (p *planning) nearestDirectory(place string) host.Object {
	for directory := range paths.Upward(place) {
		if found, _ := p.describe(directory); found.Exists() {
			return found
		}
	}
	return host.Object{}
}

// withNamedOwnership returns an object with the user, group and mode that a target names.
func (p *planning) withNamedOwnership(object host.Object, t *target, found host.Object) (host.Object, error) {
	var err error
	if object.UID, err = p.idOf(machine.Passwd, t.User, object.UID); err != nil {
		return object, err
	}
	if object.GID, err = p.idOf(machine.Group, t.Group, object.GID); err != nil {
		return object, err
	}
	if t.Mode == nil {
		return object, nil
	}
	object.Mode = spec.Mode(*t.Mode)
	// Today's Ignition drops the special bits of an older spec. A path that an earlier release gave them keeps them.
	if p.whole.Config.MayLoseSpecialBits() && found.Mode != object.Mode {
		object.Mode &= 0o777
	}
	return object, nil
}

func (p *planning) idOf(database machine.Database, owner ignition.Owner, otherwise users.ID) (users.ID, error) {
	if owner.ID != nil {
		return users.ID(*owner.ID), nil
	}
	if owner.Name == "" {
		return otherwise, nil
	}
	id, exists := p.accounts.idOf(database, owner.Name)
	if !exists {
		return 0, &blocker{
			reason: fmt.Sprintf("its owner, %s %s, does not exist", database.Noun(), owner.Name),
			cure:   "create that " + database.Noun() + " first",
		}
	}
	return id, nil
}

// sharedOwnership returns the owner and mode for a path of which the config decides only what it names: a directory or
// a shared file. A part that the config no longer names goes back to what it would be without a config.
func (p *planning) sharedOwnership(t *target, found host.Object) (host.Object, error) {
	shipped, err := p.originalOf(t.place)
	if err != nil {
		return found, err
	}
	unnamed := p.defaultObject(t.place, t.Kind)
	if shipped.Kind == t.Kind {
		unnamed = unnamed.WithOwnershipOf(shipped.Object)
	}
	if found.Kind != t.Kind {
		return p.withNamedOwnership(unnamed, t, found)
	}
	object := found
	if home := p.whole.HomeHolding(t.place); home == nil || home.Place != t.place {
		object = resetRecordedParts(found, p.old.Paths[t.place], unnamed)
	}
	return p.withNamedOwnership(object, t, found)
}

// resetRecordedParts gives found the ownership of another object, in the parts that are still as the record has them.
func resetRecordedParts(found host.Object, recorded record.Path, other host.Object) host.Object {
	if recorded.SetsUser && found.UID == recorded.UID {
		found.UID = other.UID
	}
	if recorded.SetsGroup && found.GID == recorded.GID {
		found.GID = other.GID
	}
	if recorded.SetsMode && found.Mode == recorded.Mode {
		found.Mode = other.Mode
	}
	return found
}

// newRecordOf returns the record of a target that is wanted as an object.
func (p *planning) newRecordOf(t *target, wanted host.Object) record.Path {
	isWhole := t.Kind != paths.Directory && !t.isShared()
	recorded := record.Path{
		Object: wanted, Definition: t.definition(), KeysOf: t.keysOf,
		SetsUser: isWhole || isNamed(t.User), SetsGroup: isWhole || isNamed(t.Group),
		SetsMode:        isWhole || t.Mode != nil,
		OwnershipVaries: p.ownershipVaries(t.place),
	}
	if t.isFetched() {
		recorded.Sources = t.sources()
	}
	return recorded
}

// ownershipVaries reports whether the config's own units or settings give a path another owner or mode on the node.
func (p *planning) ownershipVaries(place string) bool {
	setsIt := func(step plan.Step) bool { return step.Path == place && !step.Owner.IsZero() }
	for _, mount := range p.wanted.Plan.Mounts {
		if slices.ContainsFunc(mount.Steps, setsIt) {
			return true
		}
	}
	for _, user := range p.wanted.Plan.Accounts.Rootless {
		if found, exists := p.accounts.user(user.Name); exists && paths.Within(place, p.whole.Resolve(found.Home)) {
			return true
		}
	}
	return p.whole.ChangeTo(place) != machine.Kept
}

// ownershipToGive returns the wanted object, with the ownership that the path gets now.
//
// That is the wanted ownership, except where it varies and the config has not changed it: the path then keeps what it
// has. A part that differs from both the record and the config is someone's edit. For a path that is not in the record,
// mayTakeOver says whether it may be changed all the same.
func (p *planning) ownershipToGive(
	wanted record.Path, place string, found host.Object, mayTakeOver bool,
) (host.Object, error) {
	if found.Kind != wanted.Kind || found.HasOwnershipOf(wanted.Object) {
		return wanted.Object, nil
	}
	recorded, isRecorded := p.old.Paths[place]
	isRecorded = isRecorded && !recorded.IsImplied && recorded.Kind == found.Kind
	isOldWish := p.isAdopting || (isRecorded && namesSameOwnership(recorded, wanted))
	switch {
	case wanted.OwnershipVaries && isOldWish:
		return wanted.WithOwnershipOf(found), nil
	case wanted.OwnershipVaries, recorded.OwnershipVaries, p.options.Force:
		return wanted.Object, nil
	case isRecorded && isEditedOwnership(found, recorded, wanted.Object):
		return found, edited("it has been given " + describeOwnership(found))
	case !isRecorded && !mayTakeOver:
		return found, unrecorded("it has " + describeOwnership(found))
	}
	return wanted.Object, nil
}

func namesSameOwnership(a, b record.Path) bool {
	named := func(recorded record.Path) host.Object {
		return resetUnnamedParts(host.Object{}.WithOwnershipOf(recorded.Object), recorded)
	}
	return named(a) == named(b)
}

func resetUnnamedParts(object host.Object, recorded record.Path) host.Object {
	if !recorded.SetsUser {
		object.UID = 0
	}
	if !recorded.SetsGroup {
		object.GID = 0
	}
	if !recorded.SetsMode {
		object.Mode = 0
	}
	return object
}

func isEditedOwnership(found host.Object, recorded record.Path, wanted host.Object) bool {
	hasOtherUser := recorded.SetsUser && found.UID != recorded.UID && found.UID != wanted.UID
	hasOtherGroup := recorded.SetsGroup && found.GID != recorded.GID && found.GID != wanted.GID
	hasOtherMode := recorded.SetsMode && found.Mode != recorded.Mode && found.Mode != wanted.Mode
	return hasOtherUser || hasOtherGroup || hasOtherMode
}

func describeOwnership(object host.Object) string {
	if object.Kind == paths.Link {
		return fmt.Sprintf("the owner %d:%d", object.UID, object.GID)
	}
	return fmt.Sprintf("the owner %d:%d and the mode %04o", object.UID, object.GID, uint32(object.Mode))
}

// changeOwnership plans to change only the owner and mode of a file or directory.
func (p *planning) changeOwnership(place string, found, wanted host.Object) {
	if found.HasOwnershipOf(wanted) {
		return
	}
	e := p.startEdit(host.Changes, place, found)
	e.Text = "give " + place + " " + describeOwnership(wanted)
	if wanted.UID == comingID || wanted.GID == comingID {
		e.Text = "give " + place + " its new owner"
	}
	e.setOwnership(place, wanted)
	e.finish()
}
