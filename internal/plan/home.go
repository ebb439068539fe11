package plan

import (
	"slices"

	"github.com/fcos-prep/fcos-prep/internal/config/ignition"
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
}

// planHomes decides who creates each home directory, so that no mount hides it.
func (p *planner) planHomes() {
	for _, user := range p.Accounts.Users {
		if user.Home == "" || user.Home == "/nonexistent" {
			continue
		}
		home := p.machine.Resolve(user.Home)
		access := p.System.Access(home)
		owner := spec.Name{Value: user.Name}
		step := Step{Path: home, Kind: ignition.Directory, Create: true, Private: true, Owner: spec.Ownership{User: owner, Group: owner}}
		if user.Declared && !user.GroupExists {
			step.Owner.Group = spec.Name{} // passwd.users may give it another primary group
		}
		mount, underMount := paths.Closest(p.mounts.own, home)
		foreign, underForeign := paths.Closest(p.mounts.foreign, home)
		switch {
		case underMount:
			p.planHomeInMount(user, step, mount)
		case access == distro.Kernel || slices.Contains(p.System.Directories, home):
		case access == distro.ReadOnly && !underForeign:
			p.findings.Add(finding.PathReadOnly, user.At.Near("home_dir").Pos(), "home_dir %q cannot be created: %s", user.Home, p.machine.ReadOnlyReason(home)).
				Hint("use %s, or leave home_dir out", machine.WritableAlternative(home)).WarningIf(p.machine.Presence(home) != machine.Impossible)
		case p.mounts.owned[home], p.machine.EntryAt(home) != nil: // The user has said whose it is.
		case !underForeign && access == distro.Writable && !p.Accounts.CreatedAtBoot:
			user.HomeStep = &step
		default:
			user.HomeStep = &step
			user.HomeService = &HomeService{Unit: systemd.UnitName("fcos-prep-home-" + user.Name + ".service"), Phase: ordering.Early}
			if underForeign {
				user.HomeService.Phase = p.boot.Phase(foreign.Name)
			}
		}
	}
}

func (p *planner) planHomeInMount(user *User, step Step, mount *Mount) {
	if step.Path == mount.Mountpoint && mount.Source != mount.Mountpoint {
		if mount.Owner.User.Value == "" && !mount.HasFlag(spec.ReadOnly) && !p.mounts.owned[mount.Source] {
			p.findings.Add(finding.PathHidden, user.At.Near("home_dir").Pos(), "the home of %s is a mountpoint, so it will belong to the owner of %s", user.Name, mount.Source).
				Also(mount.At.Pos(), "the mount").Hint("add user: %s to the mount", user.Name)
		}
		return
	}
	if step.Path = paths.Rebase(step.Path, mount.Mountpoint, mount.Source); !p.mounts.owned[step.Path] {
		p.addStep(mount, step, p.Accounts.CreatedAtBoot)
	}
}
