package diff

import (
	"slices"

	"github.com/fcos-prep/fcos-prep/internal/syntax/yamldoc"
)

// account is a user or group that Ignition creates.
type account struct {
	name  string
	hasID bool
}

// accountsOf leaves out core and root, which are there before those of the config.
func accountsOf(list *yamldoc.Node) (accounts []account) {
	for _, item := range list.Items {
		if name := item.Get("name").Text(); name != "core" && name != "root" {
			accounts = append(accounts, account{name: name, hasID: item.Near("uid", "gid") != item})
		}
	}
	return accounts
}

// addOrders describes the order of the accounts that both sides have, where it counts: an account without an id
// gets the next free one.
func addOrders(older, newer *describer) {
	for item := range older.accounts {
		before := alsoIn(older.accounts[item], newer.accounts[item])
		after := alsoIn(newer.accounts[item], older.accounts[item])
		if slices.ContainsFunc(slices.Concat(before, after), func(a account) bool { return !a.hasID }) {
			older.addOrder(item, before)
			newer.addOrder(item, after)
		}
	}
}

func (d *describer) addOrder(item string, accounts []account) {
	for _, each := range accounts {
		d.add(scope{item: item}, setting, "name", each.name)
	}
}

func alsoIn(accounts, others []account) []account {
	isOther := map[string]bool{}
	for _, other := range others {
		isOther[other.name] = true
	}
	return slices.DeleteFunc(slices.Clone(accounts), func(a account) bool { return !isOther[a.name] })
}
