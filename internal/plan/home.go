package plan

import (
	"slices"

	"github.com/fcos-prep/fcos-prep/internal/finding"
	"github.com/fcos-prep/fcos-prep/internal/input/spec"
	"github.com/fcos-prep/fcos-prep/internal/model/distro"
	"github.com/fcos-prep/fcos-prep/internal/model/machine"
	"github.com/fcos-prep/fcos-prep/internal/model/ordering"
	"github.com/fcos-prep/fcos-prep/internal/syntax/paths"
	"github.com/fcos-prep/fcos-prep/internal/syntax/systemd"
)

// HomeService creates a home directory at boot, once the mounts that hold it are up.
type HomeService struct {
	Unit  systemd.UnitName
	Phase ordering.Phase
	// Optional says that the home is on a filesystem which the boot does not wait for.
	Optional bool
}

// planHomes decides who creates each home directory, so that no mount hides it.
func (p *planner) planHomes() {
	for _, user := range p.Accounts.Users {
		if user.Home == "" || user.Home == "/nonexistent" {
			continue
		}
		user.TypedHome = user.Home
		home := p.Machine.Resolve(user.Home)
		if !p.Accounts.CreatedAtBoot {
			p.resolveHome(user, home)
		}
		access := p.System.Access(home)
		owner := spec.Name{Value: user.Name}
		step := Step{Path: home, Kind: paths.Directory, Create: true, Private: true}
		step.Owner = spec.Ownership{User: owner, Group: owner}
		if user.Declared && !user.GroupExists {
			step.Owner.Group = spec.Name{} // passwd.users may give it another primary group
		}
		mount, underMount := paths.Closest(p.mounts.planned, home)
		handWritten, underHandWritten := paths.Closest(p.mounts.handWritten, home)
		shared, _ := p.Machine.SystemDirectory(home)
		isReadOnly := !underHandWritten && p.Machine.AccessForIgnition(home) == distro.ReadOnly
		switch {
		case underMount:
			p.planHomeInMount(user, step, mount)
		case shared && !p.mounts.owned[home] && p.Machine.EntryAt(home) == nil:
			user.HomeIsShared = home != "/"
		case access == distro.Kernel || slices.Contains(p.System.Directories, home):
		case isReadOnly && p.Machine.Presence(home) != machine.Impossible: // The image may well have it.
			user.HomeIsReadOnly = true
		case p.mounts.owned[home], p.Machine.EntryAt(home) != nil: // The user has said whose it is.
		case !underHandWritten && access == distro.Writable && !p.Accounts.CreatedAtBoot:
			user.HomeStep = &step
		default:
			// A user who accepts the finding about a read-only home knows the system better, and gets the home.
			user.HomeIsReadOnly = isReadOnly
			user.HomeStep = &step
			user.HomeService = &HomeService{
				Unit: systemd.UnitName("fcos-prep-home-" + user.Name + ".service"), Phase: ordering.Early,
			}
			if underHandWritten {
				user.HomeService.Phase = p.boot().Phase(handWritten.Name)
				user.HomeService.Optional = handWritten.IsOptional() &&
					!slices.Contains(p.System.Mounts, handWritten.Where)
			}
		}
	}
}

// resolveHome gives Ignition the real path of a home. Ignition passes it on to setfiles, which since policycoreutils
// 3.11 refuses a symlink above it, and the boot stops.
func (p *planner) resolveHome(user *User, resolved string) {
	typed := user.TypedHome
	user.Home = resolved
	for _, item := range p.Machine.Config.Users {
		if item.Name == user.Name && item.Home == typed && typed != resolved {
			user.Home = typed
			p.findings.Add(finding.InvalidValue, item.At.Near("home_dir", "homeDir").Pos(),
				"the home %s leads through a symlink, on which Ignition can fail", typed).
				Hint("drop home_dir here: accounts.system_users gives it, as %s", resolved)
		}
	}
}

func (p *planner) planHomeInMount(user *User, step Step, mount *Mount) {
	if step.Path == mount.Mountpoint && mount.Source != mount.Mountpoint {
		isMapped := mount.IDMap.To.Value == user.Name
		if mount.Owner.User.Value == "" && !isMapped && !mount.HasFlag(spec.ReadOnly) && !p.mounts.owned[mount.Source] {
			user.HomeMount = mount
		}
		return
	}
	if step.Path = paths.Rebase(step.Path, mount.Mountpoint, mount.Source); !p.mounts.owned[step.Path] {
		p.addStep(mount, step, p.Accounts.CreatedAtBoot)
	}
}
