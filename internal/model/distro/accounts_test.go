package distro

import (
	"slices"
	"testing"

	"github.com/fcos-prep/fcos-prep/pkg/users"
)

func TestVendorTablesAreConsistent(t *testing.T) {
	for _, system := range []*System{FCOS(), Flatcar(), RHCOS()} {
		var allUsers []users.User
		var allGroups []users.Group
		for _, group := range system.Accounts().Groups {
			allGroups = append(allGroups, group.Group)
		}
		for _, user := range system.Accounts().Users {
			allUsers = append(allUsers, user.User)
			if !slices.ContainsFunc(allGroups, func(g users.Group) bool { return g.GID == user.GID }) {
				t.Errorf("%s: the primary group of %s is missing", system.Name, user.Name)
			}
		}
		if conflicts := append(users.UserConflicts(allUsers), users.GroupConflicts(allGroups)...); len(conflicts) > 0 {
			t.Errorf("%s: %v", system.Name, conflicts)
		}
	}
}
