package change

import (
	"maps"
	"slices"
	"strings"

	"github.com/fcos-prep/fcos-prep/internal/config/ignition"
	"github.com/fcos-prep/fcos-prep/internal/host"
	"github.com/fcos-prep/fcos-prep/internal/host/record"
	"github.com/fcos-prep/fcos-prep/internal/model/machine"
	"github.com/fcos-prep/fcos-prep/pkg/users"
)

// planMemberships adds the users of passwd.users to their groups. Unlike Ignition's usermod, it takes no user out of a
// group that someone has added it to by hand.
// Package sections adds the memberships of accounts.
func (p *planning) planMemberships() {
	for _, user := range p.whole.Config.Users {
		if _, exists := p.accounts.user(user.Name); !exists || user.Deleted {
			continue
		}
		for _, group := range user.Groups {
			if p.concludeItem(membershipItem(user.Name, group), user.At, p.planMembership(user.Name, group)) {
				p.plan.Record.AddMembership(user.Name, group)
			}
		}
	}
	p.restoreVendorsMemberships()
	for _, membership := range p.wanted.Plan.Accounts.Memberships {
		p.plan.Record.AddMembership(membership.User, membership.Group)
	}
}

// listsGroups reports whether the config lists a user's groups.
// Ignition's usermod then takes the user out of the groups that the vendor has put it in,
// such as docker for core on Flatcar.
func (p *planning) listsGroups(name string) bool {
	return slices.ContainsFunc(p.whole.Config.Users, func(user ignition.User) bool {
		return user.Name == name && len(user.Groups) > 0
	})
}

// vendorsGroupsOf returns the groups that have a user in the vendor's /etc/group.
func (p *planning) vendorsGroupsOf(user string) (names []string) {
	for line := range strings.Lines(p.vendorsText("/etc/group")) {
		group, err := users.ParseGroup(strings.TrimSuffix(line, "\n"))
		if err == nil && slices.Contains(group.Members, user) {
			names = append(names, group.Name)
		}
	}
	return names
}

// restoreVendorsMemberships puts each user whose groups the config no longer lists back into the vendor's groups.
func (p *planning) restoreVendorsMemberships() {
	for _, user := range slices.Sorted(maps.Keys(p.old.Users)) {
		_, exists := p.accounts.user(user)
		isInForce := p.listsGroups(user) || (!p.hasUser(user) && !p.options.Prune)
		if !exists || !p.old.Users[user].ListsGroups || isInForce {
			continue
		}
		for _, group := range p.vendorsGroupsOf(user) {
			if _, exists := p.accounts.group(group); exists {
				p.concludeItem(membershipItem(user, group), nil, p.planMembership(user, group))
			}
		}
	}
}

func membershipItem(user, group string) string { return "the membership of " + user + " in " + group }

func (p *planning) planMembership(user, name string) error {
	group, exists := p.accounts.group(name)
	switch {
	case !exists:
		return &blocker{reason: "there is no such group", cure: "create the group first"}
	case slices.Contains(group.Members, user):
		return nil
	case !p.accounts.inEtc[accountKey{machine.Group, group.Name}]:
		p.note("group %s is not in /etc/group, so %s cannot join it by passwd.users: use accounts.memberships",
			name, user)
		return errLeftOut
	}
	add := accountCommand{"usermod", "--append", "--groups", name}.on(user)
	p.accountAction(host.Changes, "user "+user, "add "+user+" to group "+name, add)
	return nil
}

// planDroppedMemberships takes users out of the groups that only the record has them in.
// A membership that the system gives anyway stays.
func (p *planning) planDroppedMemberships() {
	wanted := p.wantedMemberships()
	earlier := p.earlierMemberships()
	for _, user := range slices.Sorted(maps.Keys(earlier.Memberships)) {
		for _, name := range earlier.Memberships[user] {
			group, _ := p.accounts.group(name)
			_, userExists := p.accounts.user(user)
			isInForce := userExists && slices.Contains(group.Members, user)
			if wanted.HasMembership(user, name) || !isInForce || p.isSystemsMembership(user, group.Name) {
				continue
			}
			if p.options.Prune {
				remove := accountCommand{"gpasswd", "--delete", user}.on(group.Name)
				p.accountAction(host.Changes, "user "+user, "take "+user+" out of group "+name, remove)
				continue
			}
			p.plan.Record.AddMembership(user, name)
			// A dropped user is named once, with all that the user has. Package sections names the leftovers.
			recorded, isRecorded := p.old.Users[user]
			isOfDroppedUser := isRecorded && !recorded.IsPruned && !p.hasUser(user)
			if !isOfDroppedUser && !slices.Contains(p.wanted.Leftovers, host.Leftover{User: user, Group: name}) {
				p.drop(membershipItem(user, name), "apply --prune ends it")
			}
		}
	}
}

// wantedMemberships returns a record that has only the memberships of passwd.users and of accounts.
func (p *planning) wantedMemberships() *record.Record {
	wanted := record.New()
	for _, user := range p.whole.Config.Users {
		for _, group := range user.Groups {
			wanted.AddMembership(user.Name, group)
		}
	}
	for _, membership := range p.wanted.Plan.Accounts.Memberships {
		wanted.AddMembership(membership.User, membership.Group)
	}
	return wanted
}

// earlierMemberships returns a record that has only the memberships which this config may end: those of earlier
// configs, and the vendor's for a user whose groups the config lists for the first time.
func (p *planning) earlierMemberships() *record.Record {
	earlier := record.New()
	maps.Copy(earlier.Memberships, p.old.Memberships)
	// The installed scripts tell of memberships too, which serves a node without a record.
	for _, leftover := range slices.Concat(p.wanted.Leftovers, p.wanted.Pruning) {
		if leftover.Cards == nil {
			earlier.AddMembership(leftover.User, leftover.Group)
		}
	}
	for _, user := range p.whole.Config.Users {
		if len(user.Groups) > 0 && !p.old.Users[user.Name].ListsGroups {
			for _, group := range p.vendorsGroupsOf(user.Name) {
				earlier.AddMembership(user.Name, group)
			}
		}
	}
	return earlier
}

func (p *planning) isSystemsMembership(user, name string) bool {
	accounts := p.whole.System.Accounts
	if user == accounts.Admin && slices.Contains(accounts.AdminGroups, name) {
		return true
	}
	if slices.Contains(p.vendorsGroupsOf(user), name) {
		return !p.listsGroups(user)
	}
	group, err := users.ParseGroup(accounts.Groups.Line(name))
	return err == nil && slices.Contains(group.Members, user)
}
