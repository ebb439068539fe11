package plan

import (
	"cmp"
	"math"
	"path"
	"slices"

	"github.com/fcos-prep/fcos-prep/internal/config/ignition"
	"github.com/fcos-prep/fcos-prep/internal/input/spec"
	"github.com/fcos-prep/fcos-prep/internal/model/distro"
	"github.com/fcos-prep/fcos-prep/internal/model/machine"
	"github.com/fcos-prep/fcos-prep/internal/model/ordering"
	"github.com/fcos-prep/fcos-prep/internal/syntax/paths"
	"github.com/fcos-prep/fcos-prep/internal/syntax/systemd"
	"github.com/fcos-prep/fcos-prep/internal/syntax/yamldoc"
	"github.com/fcos-prep/fcos-prep/pkg/users"
)

// SubordinateIDs is how many a rootless user gets, of users and of groups.
const SubordinateIDs = 65536

// Rootless is a user who runs containers or units without logging in.
type Rootless struct {
	At   *yamldoc.Node
	Name string
	// Group is the primary one, or empty if it is not known.
	Group string
	// Home is resolved. It is empty for a user who has none to write in.
	Home string
	// Owned is what the config puts in the home and names no owner for, each after its parent.
	Owned []Owned
	// AtBoot says that Ignition cannot hand those over, as the user or the home is not there yet.
	AtBoot bool
	// Makers are the services that create the user.
	Makers []systemd.UnitName
	// After is the service that creates the home, if there is one.
	After systemd.UnitName
	// HomeIsLate says that the home may not be there when users' units start.
	HomeIsLate bool
	// UID is nil if only the node can tell. With it, the user's units can be made to wait for a late home.
	UID *users.ID

	// backing is where the home's contents lie, which a planned mount may show at Home.
	backing string
}

// Owned is a path that a rootless user gets.
type Owned struct {
	Place string
	Kind  paths.Kind
	// Entry is the hand-written item. It is nil for a directory that only lies on the way to one.
	Entry  *ignition.Entry
	IsHome bool
}

// Unit returns the service that does what AtBoot leaves.
func (r *Rootless) Unit() systemd.UnitName {
	return systemd.UnitName("fcos-prep-rootless-" + r.Name + ".service")
}

// LingerFile returns the file by which logind starts the user's units at boot.
func (r *Rootless) LingerFile() string { return path.Join(machine.LingerDirectory, r.Name) }

// Steps returns how a running node hands over what is Owned. A link's owner does not matter.
func (r *Rootless) Steps() (steps []Step) {
	for _, owned := range r.Owned {
		// The user may have removed or replaced any of it since.
		step := Step{Path: owned.Place, Kind: owned.Kind, Create: owned.Entry == nil, Private: owned.IsHome,
			MayFail: true}
		if step.Owner.User.Value = r.Name; owned.Entry == nil || owned.Entry.Group == (ignition.Owner{}) {
			step.Owner.Group.Value = r.Group
		}
		if owned.Kind != paths.Link {
			steps = append(steps, step)
		}
	}
	return steps
}

func (p *planner) planRootless(declared []spec.Name) {
	if len(declared) == 0 {
		return
	}
	specUsers, byHome := map[string]*User{}, map[string]*Rootless{}
	for _, user := range p.Accounts.Users {
		specUsers[user.Name] = user
	}
	for _, name := range spec.JoinBy(declared, func(n spec.Name) string { return n.Value },
		func(*spec.Name, spec.Name) {}) {
		p.require(p.Machine.Users, name)
		user := p.newRootless(name, specUsers[name.Value])
		if p.Accounts.Rootless = append(p.Accounts.Rootless, user); user.Home != "" {
			byHome[user.backing] = user
		}
	}
	// Another user's home inside one stays that user's.
	for i := range p.Machine.Config.Users {
		if home := p.Machine.HomeOf(&p.Machine.Config.Users[i]); byHome[home] == nil {
			byHome[home] = nil
		}
	}
	for _, user := range p.Accounts.Users {
		if user.HomeStep != nil && byHome[user.HomeStep.Path] == nil {
			byHome[user.HomeStep.Path] = nil
		}
	}
	p.handOver(byHome)
}

func (p *planner) newRootless(name spec.Name, fromSpec *User) *Rootless {
	login := p.Machine.LoginOf(name.Value)
	user := &Rootless{At: name.At, Name: name.Value}
	if fromSpec != nil {
		login.Home, login.KnownToIgnition = cmp.Or(fromSpec.Home, login.Home), true
		login.HomeIsMade = fromSpec.Home != "" || login.HomeIsMade
		if fromSpec.HomeService != nil {
			user.After = fromSpec.HomeService.Unit
		}
	}
	if maker, found := p.Machine.Users.Maker(name.Value); found {
		user.Makers = []systemd.UnitName{maker.Unit.Name}
	}
	if account := p.Machine.Users.Find(name.Value); account != nil {
		user.UID = account.ID
	}
	user.Group = login.Group
	home := p.Machine.Resolve(path.Clean(login.Home))
	seen := p.resolveThroughMounts(home, &Mount{rank: math.MaxInt})
	isShared, _ := p.Machine.SystemDirectory(seen.Backing)
	if !path.IsAbs(login.Home) || home == "/" || home == "/nonexistent" || isShared ||
		seen.Filesystem == nil && seen.Access != distro.Writable {
		return user
	}
	user.Home, user.backing = home, seen.Backing
	user.AtBoot = !login.KnownToIgnition || p.System.ManagedByOperator
	if holder := seen.Filesystem; holder != nil && !slices.Contains(p.System.Mounts, holder.Where) {
		user.AtBoot = user.AtBoot || !p.Machine.IgnitionMounts(holder.Where)
		user.HomeIsLate = holder.IsOptional() || p.boot().Phase(holder.Name) == ordering.Late
	}
	if holder := seen.Holder; holder != nil {
		user.HomeIsLate = user.HomeIsLate || holder.Optional || holder.Phase == ordering.Late
	}
	if !login.HomeIsMade && p.Machine.EntryAt(user.backing) == nil {
		user.Owned = []Owned{{Place: user.backing, Kind: paths.Directory, IsHome: true}}
	}
	return user
}

// handOver gives each user what the config puts in its home. Homes that have no rootless user are left alone.
func (p *planner) handOver(byHome map[string]*Rootless) {
	seen := map[string]bool{}
	directoriesFrom := func(start string, user *Rootless) {
		for place := range paths.Upward(start) {
			if !paths.Below(place, user.backing) || seen[place] {
				return
			}
			if seen[place] = true; p.Machine.EntryAt(place) == nil && !p.mounts.owned[place] {
				user.Owned = append(user.Owned, Owned{Place: place, Kind: paths.Directory})
			}
		}
	}
	for _, entry := range p.Machine.Entries {
		if user, _ := paths.Closest(byHome, entry.Place); user != nil {
			// A hard link has the owner of its target.
			if entry.User == (ignition.Owner{}) && !entry.Hard && !p.mounts.owned[entry.Place] {
				user.Owned = append(user.Owned, Owned{Place: entry.Place, Kind: entry.Kind, Entry: entry.Entry})
			}
			directoriesFrom(paths.Parent(entry.Place), user)
		}
	}
	for _, mount := range p.Mounts {
		source := mount.SourceView.Backing
		if mount.Kind != paths.Directory || mount.SourceMustExist || !mount.Owner.IsZero() {
			source = paths.Parent(source)
		}
		for _, place := range []string{source, paths.Parent(mount.MountpointView.Backing)} {
			if user, _ := paths.Closest(byHome, place); user != nil {
				directoriesFrom(place, user)
			}
		}
	}
	for _, user := range p.Accounts.Rootless {
		slices.SortFunc(user.Owned, func(a, b Owned) int { return cmp.Compare(a.Place, b.Place) })
	}
}
