package lint

import (
	"slices"
	"strings"

	"github.com/fcos-prep/fcos-prep/internal/finding"
	"github.com/fcos-prep/fcos-prep/internal/model/distro"
	"github.com/fcos-prep/fcos-prep/internal/model/machine"
	"github.com/fcos-prep/fcos-prep/internal/plan"
	"github.com/fcos-prep/fcos-prep/internal/syntax/systemd"
	"github.com/fcos-prep/fcos-prep/internal/syntax/yamldoc"
	"github.com/fcos-prep/fcos-prep/pkg/diag"
)

var mountpointChecks = []check{
	{
		Code: finding.Code{
			Name: "mount-unit-name", Severity: diag.Error, Evidence: finding.Booted,
			Effect: "systemd refuses a mount or automount unit whose name is not its escaped `Where=`.",
			Fix:    "Use the name in the hint, outside double quotes, or let `bind_mounts` write the unit.",
		},
		onNode: misnamedMounts,
	},
	{
		Code: finding.Code{
			Name: "unit-name-too-long", Severity: diag.Error, Evidence: finding.Booted,
			Effect: "A unit name holds at most 255 bytes, and each escaped character of a path takes four. " +
				"Ignition fails.",
			Fix: "Use a shorter mountpoint.",
		},
		inPlan: func(p *pass, planned *plan.Plan) {
			for _, item := range dropped(planned, plan.NameTooLong) {
				p.report(mountpointPos(item),
					"the unit for this mountpoint needs a name of %d bytes, and %d is the most",
					len(systemd.PathUnit(item.Mountpoint, systemd.Mount)), systemd.MaxNameLength).
					Hint("use a shorter mountpoint; a dash, a space or another escaped byte takes four")
			}
		},
		onNode: func(p *pass) {
			for _, unit := range p.Units {
				if len(unit.Name) > systemd.MaxNameLength {
					p.report(namePos(unit), "the unit's name has %d bytes, and %d is the most",
						len(unit.Name), systemd.MaxNameLength).Hint("use a shorter name or mountpoint")
				}
			}
		},
	},
	{
		Code: finding.Code{
			Name: "mount-not-canonical", Severity: diag.Error, Assumed: true, Evidence: finding.Booted,
			Effect: "systemd refuses to mount on a path that holds a symlink, such as `/home` on Fedora CoreOS.",
			Fix:    "Use the real path. `bind_mounts` resolves it for you.",
		},
		onNode: func(p *pass) {
			for _, unit := range mountpointsByFault.of(p)[throughSymlink] {
				place := p.Resolve(unit.Mountpoint())
				p.report(wherePos(unit), "systemd will not mount on %s, which leads through a symlink to %s",
					unit.Mountpoint(), place).
					Hint("use %s, in a unit named %s; bind_mounts does this for you",
						place, systemd.PathUnit(place, unit.Name.Type()))
			}
			for _, unit := range mountpointsByFault.of(p)[onSymlink] {
				p.report(wherePos(unit), "systemd will not mount on %s, which is a symlink on %s",
					unit.Mountpoint(), p.System.Name).
					Hint("replace it with a file under storage.files, with overwrite: true")
			}
		},
	},
	{
		Code: finding.Code{
			Name: "mount-reserved", Severity: diag.Error, Evidence: finding.Booted,
			Effect: "systemd refuses to mount on a kernel filesystem that it manages, and a bind mount over `/`, " +
				"`/etc`, `/usr` or `/var` would hide the running system.",
			Fix: "Mount on a directory below it.",
		},
		inPlan: func(p *pass, planned *plan.Plan) {
			for _, item := range dropped(planned, plan.HidesSystem) {
				p.report(mountpointPos(item), "a bind mount on %s would hide the running system", item.Mountpoint).
					Hint("mount on a directory below it")
			}
			for _, item := range dropped(planned, plan.Reserved) {
				p.reportReserved(mountpointPos(item), item.Mountpoint)
			}
		},
		onNode: func(p *pass) {
			for _, unit := range mountpointsByFault.of(p)[reserved] {
				p.reportReserved(wherePos(unit), unit.Mountpoint())
			}
		},
	},
	{
		Code: finding.Code{
			Name: "mount-duplicate", Severity: diag.Error, Evidence: finding.AtDesk,
			Effect: "Two different mounts have one mountpoint. systemd has one unit for each place.",
			Fix:    "Remove one, or give it another mountpoint.",
		},
		inPlan: func(p *pass, planned *plan.Plan) {
			for _, item := range dropped(planned, plan.Taken) {
				rival := "the config's own mount"
				if item.RivalSource != "" {
					rival = "the mount of " + item.RivalSource
				}
				p.report(mountpointPos(item), "two mounts lead to one place, %s", item.Mountpoint).
					Also(item.RivalAt.Pos(), "%s is there too", rival).
					Hint("remove one of the two, or give it another mountpoint")
			}
		},
	},
}

func dropped(planned *plan.Plan, obstacle plan.Obstacle) []plan.DroppedMount {
	return groupBy(planned.Dropped, func(item plan.DroppedMount) plan.Obstacle { return item.Obstacle })[obstacle]
}

func mountpointPos(item plan.DroppedMount) diag.Position { return item.At.Near("mountpoint").Pos() }

// mountpointFault is why systemd will not use the place of a mount or automount unit.
type mountpointFault uint8

const (
	mountable mountpointFault = iota
	// unknownPlace is for a Where= that is not a literal, absolute path, or that the config does not set.
	unknownPlace
	throughSymlink
	misnamed
	onSymlink
	reserved
)

// mountUnits returns the mount and automount units that the config writes or changes, and does not mask.
func (p *pass) mountUnits() []*machine.Unit {
	return slices.DeleteFunc(slices.Clone(p.Units), func(u *machine.Unit) bool {
		return !isMountUnit(u) || u.Masked || u.FromFstab
	})
}

// unitMounts returns the mounts that the config has unit files for. Those of fstab follow other rules.
func (p *pass) unitMounts() []*machine.Mount {
	return slices.DeleteFunc(slices.Clone(p.Mounts()), func(m *machine.Mount) bool { return m.FromFstab })
}

func isMountUnit(unit *machine.Unit) bool {
	return unit.Name.Type() == systemd.Mount || unit.Name.Type() == systemd.Automount
}

var mountpointsByFault = share(func(p *pass) map[mountpointFault][]*machine.Unit {
	return groupBy(p.mountUnits(), func(unit *machine.Unit) mountpointFault {
		switch where := unit.Mountpoint(); {
		// A drop-in can move a unit of the system to another Where= too.
		case where == "", !unit.Defined && unit.WhereSetting().Value == "":
			return unknownPlace
		case p.Resolve(where) != where:
			return throughSymlink
		case unit.Name != systemd.PathUnit(where, unit.Name.Type()):
			return misnamed
		case p.IsSymlinkedFile(where):
			return onSymlink
		case distro.IsReservedMountpoint(where):
			return reserved
		}
		return mountable
	})
})

func misnamedMounts(p *pass) {
	for _, unit := range mountpointsByFault.of(p)[unknownPlace] {
		if typed := unit.WhereSetting().Value; typed != "" && !strings.ContainsAny(typed[:1], "/%$") {
			p.report(wherePos(unit), "Where=%s is not an absolute path", typed).Hint("start it with /, without quotes")
		}
	}
	for _, unit := range mountpointsByFault.of(p)[misnamed] {
		want := systemd.PathUnit(unit.Mountpoint(), unit.Name.Type())
		draft := p.report(namePos(unit), "systemd refuses %s: the unit for %s must be named %s",
			unit.Name, unit.Mountpoint(), want).
			Also(wherePos(unit), "the mountpoint").Hint("rename it, or use bind_mounts, which names the unit for you")
		if unit.At.Near("name", "path").Style == yamldoc.DoubleQuoted && strings.Contains(string(want), `\`) {
			draft.Hint(`double quotes turn \x2d back into a dash: write the name in single quotes or none`)
		}
	}
}

func (p *pass) reportReserved(at diag.Position, mountpoint string) {
	p.report(at, "systemd refuses a mount unit on %s, which it manages itself", mountpoint).
		Hint("mount on another directory")
}
