package sections

import (
	"slices"

	"github.com/fcos-prep/fcos-prep/internal/emit"
	"github.com/fcos-prep/fcos-prep/internal/host"
	"github.com/fcos-prep/fcos-prep/internal/model/machine"
	"github.com/fcos-prep/fcos-prep/internal/plan"
	"github.com/fcos-prep/fcos-prep/internal/syntax/yamldoc"
)

// blockedItems are the items that a run leaves alone, because setting them up would change what is someone else's.
// A blocked item gets none of its generated files either, as the next boot would then do the harm.
type blockedItems struct {
	blockers []host.Blocker

	accounts map[account]bool
	homes    map[*plan.User]bool
	mounts   map[*plan.Mount]bool
	// gpus covers the whole section, whose entries share their files.
	gpus bool

	// currentPlaces has the currentPlace of each source and mountpoint, from before the run.
	currentPlaces map[string]string
}

// account is the name of a user or of a group.
type account struct {
	database machine.Database
	name     string
}

// String returns the name with its kind, as in "user core".
func (a account) String() string { return a.database.Noun() + " " + a.name }

func (b *blockedItems) hasUser(name string) bool  { return b.accounts[account{machine.Passwd, name}] }
func (b *blockedItems) hasGroup(name string) bool { return b.accounts[account{machine.Group, name}] }

// namesDropin reports whether a drop-in is the reason of some blocker.
func (b *blockedItems) namesDropin(path string) bool {
	return slices.ContainsFunc(b.blockers, func(blocker host.Blocker) bool { return blocker.Dropin == path })
}

// unblockedAccounts returns the planned accounts without the blocked ones, and without their memberships.
func (b *blockedItems) unblockedAccounts(planned plan.Accounts) plan.Accounts {
	planned.Groups = without(planned.Groups, func(group *plan.Group) bool { return b.hasGroup(group.Name) })
	planned.Users = without(planned.Users, func(user *plan.User) bool { return b.hasUser(user.Name) })
	planned.Rootless = without(planned.Rootless, func(user *plan.Rootless) bool { return b.hasUser(user.Name) })
	planned.Memberships = without(planned.Memberships, func(membership plan.Membership) bool {
		return b.hasUser(membership.User) || b.hasGroup(membership.Group)
	})
	return planned
}

// unblockedFiles returns the generated files of the items that are not blocked, and the shared scripts that those run.
// All accounts share the files that make them at boot, so one blocked account keeps those files off the node.
// The drop-in for users' managers serves all rootless users and all CDI names, and is installed if any of them is.
func (b *blockedItems) unblockedFiles(wanted host.Wanted) host.Files {
	blockedItem := map[*yamldoc.Node]bool{}
	for _, mount := range wanted.Plan.Mounts {
		blockedItem[mount.At] = b.mounts[mount]
	}
	for _, rule := range wanted.Plan.GPUs.Rules {
		blockedItem[rule.At] = b.gpus
	}
	for _, user := range wanted.Plan.Accounts.Rootless {
		blockedItem[user.At] = b.hasUser(user.Name)
	}
	blockedPath := map[string]bool{}
	for _, user := range wanted.Plan.Accounts.Users {
		if user.HomeService != nil {
			blockedPath[wanted.Tag.Unit(user.HomeService.Unit).File()] = b.homes[user]
		}
	}
	files := without(wanted.Files, func(file host.File) bool {
		if file.Path == wanted.Tag.UserManagersDropin() {
			return len(b.unblockedAccounts(wanted.Plan.Accounts).Rootless) == 0 && len(wanted.Plan.GPUs.CDI) == 0
		}
		makesBlockedAccount := len(b.accounts) > 0 && emit.ChangesAccounts(file.Path)
		isBlocked := blockedItem[file.Item] || blockedPath[file.Path] || makesBlockedAccount
		return isBlocked || emit.IsSharedScript(file.Path)
	})
	return files.WithScripts(wanted.Files)
}

// without returns a copy of a list that lacks the elements which pass a test.
func without[List ~[]E, E any](list List, test func(E) bool) List {
	return slices.DeleteFunc(slices.Clone(list), test)
}
