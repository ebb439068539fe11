package facts

import (
	"math"
	"slices"

	"github.com/fcos-prep/fcos-prep/internal/config/ignition"
	"github.com/fcos-prep/fcos-prep/internal/finding/suggest"
	"github.com/fcos-prep/fcos-prep/internal/lint/check"
	"github.com/fcos-prep/fcos-prep/internal/model/machine"
)

// ProviderOf returns what creates an account, or 0 for a nil account.
func ProviderOf(account *machine.Account) machine.Provider {
	if account == nil {
		return 0
	}
	return account.Provider
}

// ManagedUsers returns the items of passwd.users on which Ignition runs useradd or usermod.
func ManagedUsers(p *check.Pass) []ignition.User {
	return slices.DeleteFunc(slices.Clone(p.Config.Users), func(user ignition.User) bool {
		return user.Deleted || ProviderOf(p.Users.Find(user.Name)) == machine.Vendor
	})
}

// CreatedUsers returns the items of passwd.users on which Ignition runs useradd.
func CreatedUsers(p *check.Pass) []ignition.User {
	return slices.DeleteFunc(ManagedUsers(p), func(user ignition.User) bool {
		return ProviderOf(p.Users.Find(user.Name)) != machine.Ignition
	})
}

// UsersByName holds the items of passwd.users by their name.
var UsersByName = &check.Analysis[map[string][]ignition.User]{
	Compute: func(p *check.Pass) map[string][]ignition.User {
		return GroupBy(p.Config.Users, func(user ignition.User) string { return user.Name })
	},
}

// ConfiguresUser reports whether the config is whole and has an item for the user.
// Such a config is likely to hold everything that concerns the user.
func ConfiguresUser(p *check.Pass, name string) bool {
	return UsersByName.Of(p)[name] != nil && !p.Config.Partial
}

// AccountNames holds an index of the names of all users, and one of the names of all groups.
var AccountNames = &check.Analysis[map[machine.Database]*suggest.Index]{
	Compute: func(p *check.Pass) map[machine.Database]*suggest.Index {
		return map[machine.Database]*suggest.Index{
			machine.Passwd: suggest.NewIndex(p.Users.Names(math.MaxInt)),
			machine.Group:  suggest.NewIndex(p.Groups.Names(math.MaxInt)),
		}
	},
}
