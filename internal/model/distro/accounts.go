package distro

import (
	"embed"
	"slices"
	"strings"
	"sync"

	"github.com/fcos-prep/fcos-prep/pkg/users"
)

//go:embed accounts
var accountTables embed.FS

// Accounts are the users and groups that a system ships with. Packages add
// more when the image is built, so an id or name that is absent may still be taken.
type Accounts struct {
	Users  []User
	Groups []Group
	// Admin is the user that the system has Ignition create, if any.
	Admin string
}

// Standing says how a vendor account is shipped.
type Standing struct {
	// InEtc accounts are in /etc before Ignition runs; the others only in the vendor's files.
	InEtc bool
	// Pinned ids are the same in every release. An id that is not pinned is only an example.
	Pinned bool
}

// User is a vendor user.
type User struct {
	users.User
	Standing
}

// Group is a vendor group.
type Group struct {
	users.Group
	Standing
}

// IsPackaged reports whether a package is known to add such an account to some images.
func IsPackaged(name string) bool {
	return strings.HasPrefix(name, "systemd-") || slices.Contains([]string{
		"clevis", "clock", "containers", "dnsmasq", "printadmin", "shadow", "sudo", "tss", "unbound", "zincati",
	}, name)
}

// accountFacts names groups; of the users, root and core are in /etc wherever a table has them.
type accountFacts struct {
	inEtc, unpinned []string
}

func vendorAccounts(table string, facts accountFacts) func() Accounts {
	return sync.OnceValue(func() Accounts {
		accounts := Accounts{Admin: "core"}
		for _, user := range readTable(table+".passwd", users.ParseUser) {
			if user.Name == accounts.Admin {
				accounts.Admin = ""
			}
			standing := Standing{
				InEtc: user.Name == "root" || user.Name == "core", Pinned: !slices.Contains(facts.unpinned, user.Name),
			}
			accounts.Users = append(accounts.Users, User{user, standing})
		}
		for _, group := range readTable(table+".group", users.ParseGroup) {
			standing := Standing{
				InEtc: slices.Contains(facts.inEtc, group.Name), Pinned: !slices.Contains(facts.unpinned, group.Name),
			}
			accounts.Groups = append(accounts.Groups, Group{group, standing})
		}
		return accounts
	})
}

func readTable[T any](name string, parse func(string) (T, error)) []T {
	text, err := accountTables.ReadFile("accounts/" + name)
	if err != nil {
		panic(err)
	}
	var entries []T
	for line := range strings.Lines(string(text)) {
		entry, err := parse(strings.TrimSuffix(line, "\n"))
		if err != nil {
			panic(name + ": " + err.Error())
		}
		entries = append(entries, entry)
	}
	return entries
}
