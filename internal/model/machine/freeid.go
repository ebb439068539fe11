package machine

import (
	"slices"

	"github.com/fcos-prep/fcos-prep/pkg/users"
)

const lastLoginID = 60000

// highestShippedLoginID returns the id after which useradd goes on. Only a derived image has login accounts.
func (a *Accounts) highestShippedLoginID() users.ID {
	highest := users.ID(firstLoginID - 1)
	for id, account := range a.byID {
		if (account.Provider == Vendor || account.Provider == Stock) && id <= lastLoginID {
			highest = max(highest, id)
		}
	}
	return highest
}

// NextLoginIDs returns the ids that useradd or groupadd will hand to the login accounts that the config
// declares without one. Each gets one more than the highest so far, so they are certain unless we miss an account.
func (a *Accounts) NextLoginIDs() map[users.ID]*Account {
	handed, highest := map[users.ID]*Account{}, a.highestShippedLoginID()
	for _, name := range a.names {
		switch account := a.byName[name]; {
		case account.Provider != Ignition || account.System || account.Personal:
		case account.ID == nil:
			highest++
			handed[highest] = account
		case *account.ID <= lastLoginID:
			highest = max(highest, *account.ID)
		}
	}
	return handed
}

// MayHandOut reports whether one of the accounts that Ignition creates with a free id could get the id of another.
//
// A free system id is the first that NSS does not know, counting down from below the lowest in /etc,
// or from 999. So it lies a little below one of those, further for each that is taken or handed out.
func (a *Accounts) MayHandOut(id users.ID, owner string) bool {
	if config := a.machine.Config; len(config.Users)+len(config.Groups) == 0 {
		return false
	}
	if !IsSystemID(id) {
		taker := a.NextLoginIDs()[id]
		return taker != nil && taker.Name != owner
	}
	const takenAtTheTop = 40
	free, starts := 0, []users.ID{}
	for _, account := range a.byName {
		switch inEtc := account.Provider == Stock || account.Provider == Ignition; {
		case inEtc && account.ID != nil:
			starts = append(starts, *account.ID)
		case account.Provider == Ignition && account.System && !account.Personal && account.Name != owner:
			free++
		}
	}
	reaches := func(start users.ID) bool {
		for left, next := free, start-1; left > 0 && next >= id && next < start; next-- {
			if holder := a.byID[next]; next == id {
				return true
			} else if holder == nil || holder.Provider == Spec {
				left--
			}
		}
		return false
	}
	return free > 0 && (int(id) >= firstLoginID-takenAtTheTop-free || slices.ContainsFunc(starts, reaches))
}
