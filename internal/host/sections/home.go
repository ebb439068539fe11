package sections

import (
	"github.com/fcos-prep/fcos-prep/internal/host"
	"github.com/fcos-prep/fcos-prep/internal/plan"
	"github.com/fcos-prep/fcos-prep/internal/syntax/paths"
)

// homeClaim returns the path of a file which says that a user's home is fcos-prep's to set up.
//
// The file exists from when the home was found missing until the home is its user's. In between, a killed run or a
// mount's source below the home may leave it root's. Without the file, the next run would take it for someone else's.
func homeClaim(user *plan.User) string { return host.StateDirectory + "/home-" + user.Name }

func (a *applier) claimHomes() {
	for _, user := range a.usersWithUnblockedHomes() {
		isInSight := !paths.WithinAny(user.HomeStep.Path, a.options.ComingMounts...)
		if isInSight && !host.Exists(a.node, user.HomeStep.Path) {
			a.keepState(host.Write{Path: homeClaim(user), Contents: user.HomeStep.Path})
		}
	}
}

func (a *applier) repairHomes() {
	for _, user := range a.usersWithUnblockedHomes() {
		a.repairPath(*user.HomeStep)
		isDone := !a.inspector.Path(*user.HomeStep, nil).Differs()
		if isDone && host.Exists(a.node, homeClaim(user)) {
			a.keepState(host.Remove{Path: homeClaim(user)})
		}
	}
}

// usersWithUnblockedHomes returns the users whose home is to be set up.
func (a *applier) usersWithUnblockedHomes() (found []*plan.User) {
	for _, user := range a.wanted.Plan.Accounts.Users {
		if user.HomeStep != nil && !a.blocked.homes[user] {
			found = append(found, user)
		}
	}
	return found
}
