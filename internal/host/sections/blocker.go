package sections

import (
	"sync"

	"github.com/fcos-prep/fcos-prep/internal/host"
	"github.com/fcos-prep/fcos-prep/internal/host/inspect"
	"github.com/fcos-prep/fcos-prep/internal/model/machine"
	"github.com/fcos-prep/fcos-prep/internal/plan"
	"github.com/fcos-prep/fcos-prep/internal/syntax/paths"
	"github.com/fcos-prep/fcos-prep/internal/syntax/yamldoc"
)

// blockerFinder looks for what is in the way of each item.
// Its methods named …Blocker return the first reason that they find, or nil.
type blockerFinder struct {
	node      host.Observer
	wanted    host.Wanted
	options   Options
	inspector *inspect.Inspector
	table     *inspect.MountTable
	// installed returns the generated files that the node has. They show what fcos-prep made.
	installed func() host.Files
	// filesOf has the wanted files of each item, and rankAt the index of the planned mount on each mountpoint.
	filesOf map[*yamldoc.Node]host.Files
	rankAt  map[string]int
	// blocked grows as the items are looked at. An item that needs a blocked item is blocked too.
	blocked *blockedItems
}

// findBlocked settles which items a run leaves alone.
// It comes before the first change, while nothing that this run made can be mistaken for someone else's.
func findBlocked(node host.Observer, wanted host.Wanted, options Options) (*blockedItems, error) {
	blocked := &blockedItems{
		accounts: map[account]bool{}, homes: map[*plan.User]bool{}, mounts: map[*plan.Mount]bool{},
		currentPlaces: map[string]string{},
	}
	f, err := newBlockerFinder(node, wanted, options, blocked)
	if err != nil {
		return nil, err
	}
	f.findAccounts()
	for _, mount := range wanted.Plan.Mounts {
		blocked.mounts[mount] = f.addBlocker("mount "+mount.Mountpoint, mount.At, f.mountBlocker(mount))
		for _, path := range []string{mount.Source, mount.Mountpoint} {
			blocked.currentPlaces[path] = f.currentPlace(path, mount)
		}
	}
	for _, rule := range wanted.Plan.GPUs.Rules {
		if f.addBlocker("gpus", rule.At, f.ownerBlocker(rule.User.Name, rule.Group.Name)) {
			blocked.gpus = true
			break
		}
	}
	return blocked, nil
}

func newBlockerFinder(
	node host.Observer, wanted host.Wanted, options Options, blocked *blockedItems,
) (*blockerFinder, error) {
	table, err := inspect.ReadMountTable(node)
	rankAt := map[string]int{}
	for rank, mount := range wanted.Plan.Mounts {
		rankAt[mount.Mountpoint] = rank
	}
	return &blockerFinder{
		node: node, wanted: wanted, options: options, inspector: inspect.New(node, wanted), table: table,
		installed: sync.OnceValue(func() host.Files { return host.InstalledFiles(node) }),
		filesOf:   wanted.Files.ByItem(), rankAt: rankAt, blocked: blocked,
	}, err
}

// blockOnNewMounts looks again at the items on the filesystems that the caller has mounted since findBlocked,
// which could not see what they hold. It also claims the homes that are missing there.
func (a *applier) blockOnNewMounts() {
	coming := a.options.ComingMounts
	if len(coming) == 0 || a.options.DryRun {
		return
	}
	a.options.ComingMounts = nil
	f, err := newBlockerFinder(a.node, a.wanted, a.options, a.blocked)
	if err != nil {
		a.stopOn(err)
		return
	}
	known := len(a.blocked.blockers)
	for _, user := range a.usersWithUnblockedHomes() {
		if paths.WithinAny(user.HomeStep.Path, coming...) {
			a.blocked.homes[user] = f.addBlocker("the home of "+user.Name, user.At, f.homeBlocker(user))
		}
	}
	for _, mount := range a.wanted.Plan.Mounts {
		isOnNewMount := paths.WithinAny(mount.Source, coming...) || paths.WithinAny(mount.Mountpoint, coming...)
		if !a.blocked.mounts[mount] && (isOnNewMount || f.orderBlocker(mount) != nil) {
			a.blocked.mounts[mount] = f.addBlocker("mount "+mount.Mountpoint, mount.At, f.mountBlocker(mount))
		}
	}
	a.noteBlockers(a.blocked.blockers[known:])
	a.claimHomes()
}

// addBlocker adds an item's blocker to the list, and reports whether the item has one.
func (f *blockerFinder) addBlocker(item string, at *yamldoc.Node, blocker *host.Blocker) bool {
	if blocker == nil {
		return false
	}
	blocker.Item = item
	blocker.At = at
	f.blocked.blockers = append(f.blocked.blockers, *blocker)
	return true
}

// ownerBlocker blocks an item that needs a blocked user or group. Either name may be empty.
func (f *blockerFinder) ownerBlocker(user, group string) *host.Blocker {
	for _, owner := range []account{{machine.Passwd, user}, {machine.Group, group}} {
		if f.blocked.accounts[owner] {
			return &host.Blocker{
				Reason: "it needs " + owner.String(),
				Cure:   "first fix what is reported for that " + owner.database.Noun(),
			}
		}
	}
	return nil
}
