package explain

import (
	"github.com/fcos-prep/fcos-prep/internal/input/spec"
	"github.com/fcos-prep/fcos-prep/internal/plan"
	"github.com/fcos-prep/fcos-prep/pkg/users"
)

func (p *page) accounts(planned *plan.Plan) {
	accounts := planned.Accounts
	if len(accounts.Groups)+len(accounts.Users)+len(accounts.Promotions)+len(accounts.Memberships)+
		len(accounts.Rootless) == 0 {
		return
	}
	p.heading("Accounts")
	creator := "Ignition"
	if accounts.CreatedAtBoot {
		creator = string(plan.AccountsUnit)
		p.leave("Removing the MachineConfig later does not remove the accounts.")
	}
	for _, group := range accounts.Groups {
		p.item(group.At, "Group %s is created by %s, with %s", group.Name, creator, id("gid", group.GID))
	}
	for _, user := range accounts.Users {
		p.item(user.At, "User %s is created by %s, with %s", user.Name, creator, id("uid", user.UID))
		if !user.Declared {
			p.detail("Its home is %s, and its shell %s.", user.Home, user.Shell)
		}
	}
	for _, promotion := range accounts.Promotions {
		p.item(promotion.At, "The %s %s is in %s, where static programs look",
			promotion.Database.Noun(), promotion.Name, promotion.Database.File())
		switch promotion.Method {
		case spec.Append:
			p.detail("Ignition appends the vendor's line: %s", promotion.Line)
		case spec.Boot:
			p.detail("%s copies the running system's own line, early in the boot.", plan.AccountsUnit)
		default:
			p.detail("It is there already.")
		}
	}
	for _, membership := range accounts.Memberships {
		when := "before any service or login"
		if len(membership.Makers) > 0 {
			when = "after " + list(accounts.Makers())
		}
		p.item(membership.At, "%s joins %s, %s", membership.User, membership.Group, when)
	}
	for _, user := range accounts.Rootless {
		p.rootless(user)
	}
}

func (p *page) rootless(user *plan.Rootless) {
	p.item(user.At, "%s is rootless: it lingers, so its units start at boot", user.Name)
	p.detail("Unless it has %d subordinate ids, it gets a free range early in the boot.", plan.SubordinateIDs)
	for _, owned := range user.Owned {
		p.detail("It owns %s.", owned.Place)
	}
	switch {
	case user.HomeIsLate && user.UID != nil:
		p.detail("Its units wait until its home is mounted.")
	case user.HomeIsLate:
		p.leave("The home of %s may be mounted too late for units that you add: give the user a uid.", user.Name)
	}
}

func id(name string, fixed *users.ID) string {
	if fixed == nil {
		return "a free system " + name
	}
	return name + " " + fixed.String()
}
