package sections

import (
	"slices"
	"strings"

	"github.com/fcos-prep/fcos-prep/internal/emit"
	"github.com/fcos-prep/fcos-prep/internal/host"
	"github.com/fcos-prep/fcos-prep/internal/host/inspect"
	"github.com/fcos-prep/fcos-prep/internal/model/machine"
	"github.com/fcos-prep/fcos-prep/internal/plan"
	"github.com/fcos-prep/fcos-prep/pkg/users"
)

// repairAccounts runs the boot unit's own script, with the steps that Ignition would have taken too.
// The script covers every account that is not blocked, and leaves alone what is right already.
func (a *applier) repairAccounts() {
	planned := a.withHomesAsFound(a.blocked.unblockedAccounts(a.wanted.Plan.Accounts))
	found := a.inspector.Accounts(planned)
	differing := differingAccounts(found)
	if len(differing) == 0 {
		return
	}
	script, err := emit.AccountsScript(planned)
	a.stopOn(err)
	names := strings.Join(differing, ", ")
	setUp := attempt(step(host.Changes, names, "set up "+names+describeJoining(found.Memberships)),
		host.Run{Command: emit.Command{"bash", "-s"}, Input: script})
	if slices.ContainsFunc(found.Memberships, inspect.Membership.Differs) {
		setUp = setUp.followedBy(note("running processes keep their old groups: restart the services, or log in again"))
	}
	if slices.ContainsFunc(found.SubordinateIDs, inspect.SubordinateIDs.TooFew) {
		setUp = setUp.followedBy(note("a user who has run Podman gets the new ids only after: podman system migrate"))
	}
	a.take(setUp)
}

// describeJoining returns the end of a step, such as ", and put ana into group sudo".
// Whoever reads the steps has to see that a user gets a group such as sudo.
func describeJoining(memberships []inspect.Membership) string {
	var joining []string
	for _, membership := range memberships {
		if membership.Differs() {
			joining = append(joining, membership.Planned.User+" into group "+membership.Planned.Group)
		}
	}
	if len(joining) == 0 {
		return ""
	}
	return ", and put " + strings.Join(joining, ", ")
}

// withHomesAsFound keeps the node's spelling of a home that is the planned one by another path.
// usermod would refuse the change while the user runs anything.
func (a *applier) withHomesAsFound(accounts plan.Accounts) plan.Accounts {
	accounts.Users = slices.Clone(accounts.Users)
	for i, user := range accounts.Users {
		found, err := users.ParseUser(a.node.LookUp(machine.Passwd, user.Name))
		if err == nil && user.Home != "" && a.inspector.IsSameHome(found.Home, user.Home) {
			accounts.Users[i] = new(*user)
			accounts.Users[i].Home = found.Home
		}
	}
	return accounts
}

// differingAccounts names, once each, the users and groups that the accounts script would change.
func differingAccounts(found inspect.Accounts) (names []string) {
	addIf := func(differs bool, database machine.Database, name string) {
		if item := (account{database, name}).String(); differs && !slices.Contains(names, item) {
			names = append(names, item)
		}
	}
	for _, group := range found.Groups {
		addIf(group.Differs(), machine.Group, group.Name)
	}
	for _, user := range found.Users {
		addIf(user.Differs(), machine.Passwd, user.Name)
		addIf(user.OwnGroup.Differs(), machine.Group, user.Name)
	}
	for _, promotion := range found.Promotions {
		addIf(promotion.Differs(), promotion.Database, promotion.Name)
	}
	for _, membership := range found.Memberships {
		addIf(membership.Differs(), machine.Passwd, membership.Planned.User)
	}
	for _, ids := range found.SubordinateIDs {
		addIf(ids.TooFew(), machine.Passwd, ids.User.Name)
	}
	return names
}
