package change

import (
	"slices"

	"github.com/fcos-prep/fcos-prep/internal/host"
	"github.com/fcos-prep/fcos-prep/internal/host/record"
	"github.com/fcos-prep/fcos-prep/internal/model/machine"
	"github.com/fcos-prep/fcos-prep/internal/syntax/paths"
)

// RecoverRecord returns the record of a node on which a run, or its undo, has been cut short.
//
// stored is the node's record, which may be nil, and intended is the record that the run was working towards. Each item
// gets its entry from the record that the node matches. Without this, the run's own work would pass for hand edits.
//
// isDone reports whether the run has changed a path, and the path is still as the run has left it.
func RecoverRecord(node host.Node, stored, intended *record.Record, isDone func(place string) bool) *record.Record {
	recovered := record.New()
	if stored != nil {
		recovered = stored.Clone()
	}
	for place, recorded := range recovered.Paths {
		wanted, isIntended := intended.Paths[place]
		isDropped := !isIntended || wanted.IsImplied
		isPruned := isDropped && isDone(place) && !isStillAsRecorded(node, place, recorded)
		if isPruned && !mayBeHalfRestored(node, place, recorded) {
			delete(recovered.Paths, place)
		}
	}
	for place, wanted := range intended.Paths {
		if isAsIntended(node, place, recovered.Paths[place], wanted) {
			recovered.Paths[place] = wanted
		}
	}
	for place, hash := range intended.Generated {
		if found, _ := host.Examine(node, place); found.SHA256 == hash {
			recovered.Generated[place] = hash
		}
	}
	// A unit's links may be those of either config. One that does not exist does no harm in the record.
	// A changed wish counts as not yet met.
	for name, wanted := range intended.Units {
		unit, isStored := recovered.Units[name]
		if !isStored {
			unit.Enabled = wanted.Enabled
		}
		unit.Links = slices.Compact(slices.Sorted(slices.Values(slices.Concat(unit.Links, wanted.Links))))
		recovered.Units[name] = unit
	}
	recoverAccounts(newAccountTable(node), recovered, intended)
	return recovered
}

// isStillAsRecorded is true for a path that one killed run has written, and that the next has not yet pruned.
func isStillAsRecorded(node host.Node, place string, recorded record.Path) bool {
	found, err := host.Examine(node, place)
	return err == nil && found == recorded.Object
}

// mayBeHalfRestored reports whether pruning a path brings back a directory of the vendor's, which takes many steps.
func mayBeHalfRestored(node host.Node, place string, recorded record.Path) bool {
	pristineEtc := findPristineEtc(node)
	if recorded.Kind == paths.Directory || pristineEtc == "" || !paths.Below(place, "/etc") {
		return false
	}
	shipped, _ := host.Describe(node, paths.Rebase(place, "/etc", pristineEtc))
	return shipped.Kind == paths.Directory
}

// isAsIntended reports whether the unfinished run has made a path what its intended record says. That shows in the
// contents, or in the owner and mode where the contents do not tell the two records apart.
func isAsIntended(node host.Node, place string, stored, intended record.Path) bool {
	found, err := host.Examine(node, place)
	switch {
	case err != nil || found.Kind != intended.Kind:
		return false
	case stored.HardLinkTo != intended.HardLinkTo && isStillLinked(node, place, stored):
		return false
	case intended.IsImplied:
		return !stored.Exists()
	case intended.IsShared && stored.IsShared && slices.Equal(appendedOf(stored), appendedOf(intended)):
		return found.HasOwnershipOf(intended.Object)
	case intended.IsShared && intended.SHA256 == "":
		return found.HasOwnershipOf(intended.Object) // The file had what the run wanted.
	case !stored.Exists(), stored.HasContentsOf(intended.Object):
		return found.HasContentsOf(intended.Object) && found.HasOwnershipOf(intended.Object)
	}
	return found.HasContentsOf(intended.Object)
}

func recoverAccounts(accounts *accountTable, recovered, intended *record.Record) {
	// ifFound returns the intended value if the node has it.
	// An open value is taken once the node has lost the stored one.
	ifFound := func(found, stored, intended string) string {
		if found == intended || (intended == "" && found != stored) {
			return intended
		}
		return stored
	}
	for name, wanted := range intended.Users {
		found, exists := accounts.user(name)
		if !exists {
			continue
		}
		user := recovered.Users[name]
		user.Shell = ifFound(found.Shell, user.Shell, wanted.Shell)
		user.Comment = ifFound(found.Comment, user.Comment, wanted.Comment)
		user.Home = ifFound(found.Home, user.Home, wanted.Home)
		password := hashOfPassword(accounts.passwords[accountKey{machine.Passwd, name}])
		user.Password = ifFound(password, user.Password, wanted.Password)
		user.IsPruned = user.IsPruned && wanted.IsPruned
		recovered.Users[name] = user
	}
	for name, wanted := range intended.Groups {
		if _, exists := accounts.group(name); exists {
			password := hashOfPassword(accounts.passwords[accountKey{machine.Group, name}])
			password = ifFound(password, recovered.Groups[name].Password, wanted.Password)
			recovered.Groups[name] = record.Group{Password: password}
		}
	}
	for user, groups := range intended.Memberships {
		for _, group := range groups {
			recovered.AddMembership(user, group)
		}
	}
}
