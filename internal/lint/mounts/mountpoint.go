package mounts

import (
	"path"
	"slices"
	"strings"

	"github.com/fcos-prep/fcos-prep/internal/finding"
	"github.com/fcos-prep/fcos-prep/internal/lint/check"
	"github.com/fcos-prep/fcos-prep/internal/lint/facts"
	"github.com/fcos-prep/fcos-prep/internal/model/distro"
	"github.com/fcos-prep/fcos-prep/internal/model/machine"
	"github.com/fcos-prep/fcos-prep/internal/plan"
	"github.com/fcos-prep/fcos-prep/internal/syntax/systemd"
	"github.com/fcos-prep/fcos-prep/internal/syntax/yamldoc"
	"github.com/fcos-prep/fcos-prep/pkg/diag"
)

var (
	mountUnitName = finding.Code{
		Name: "mount-unit-name", Severity: diag.Error, Evidence: finding.Booted,
		Effect: "A mount or automount unit must be named after its `Where=` path, as `systemd-escape --path` writes " +
			"it. systemd refuses a unit with any other name.",
		Fix:     "Use the name in the hint. If it has a backslash, do not put it in double quotes.",
		Example: mountUnitNameExample,
	}
	unitNameTooLong = finding.Code{
		Name: "unit-name-too-long", Severity: diag.Error, Evidence: finding.Booted,
		Effect: "A unit's name can have at most 255 bytes, and Ignition fails on a longer one. A mount unit is named " +
			"after its mountpoint, where each dash, space or non-ASCII byte takes four bytes.",
		Fix:     "Use a shorter mountpoint.",
		Example: unitNameTooLongExample,
	}
	mountNotCanonical = finding.Code{
		Name: "mount-not-canonical", Severity: diag.Error, Assumed: true, Evidence: finding.Booted,
		Effect: "systemd refuses to mount on a path that contains a symlink. On Fedora CoreOS, `/home`, `/mnt`, " +
			"`/opt` and `/srv` are symlinks into `/var`.",
		Fix:     "Use the path without symlinks, both in `Where=` and in the unit's name.",
		Example: mountNotCanonicalExample,
	}
	mountReserved = finding.Code{
		Name: "mount-reserved", Severity: diag.Error, Evidence: finding.Booted,
		Effect: "A bind mount on `/`, `/etc`, `/usr` or `/var` would hide the running system. systemd also refuses a " +
			"mount unit for a filesystem that it mounts itself, such as `/proc`.",
		Fix:     "Use another mountpoint, such as a directory below `/var`.",
		Example: mountReservedExample,
	}
	mountDuplicate = finding.Code{
		Name: "mount-duplicate", Severity: diag.Error, Evidence: finding.InputAlone,
		Effect:  "Two mounts have the same mountpoint. systemd allows only one mount unit for each mountpoint.",
		Fix:     "Remove one mount, or give it another mountpoint.",
		Example: mountDuplicateExample,
	}
)

var mountpointChecks = []check.Check{
	{
		Reports:  []finding.Code{mountUnitName},
		Requires: []check.Requirement{facts.MountpointsByFault},
		OnNode:   misnamedMounts,
	},
	{
		Reports: []finding.Code{unitNameTooLong},
		InPlan: func(p *check.Pass, planned *plan.Plan) {
			for _, item := range droppedMounts(planned, plan.NameTooLong) {
				p.Report(unitNameTooLong, mountpointPos(item),
					"the unit for this mountpoint needs a name of %d bytes, but systemd allows only %d",
					len(systemd.PathUnit(item.Mountpoint, systemd.Mount)), systemd.MaxNameLength).
					Hint("use a shorter mountpoint; each dash, space or non-ASCII byte takes four bytes in the name")
			}
		},
		OnNode: func(p *check.Pass) {
			for _, unit := range p.Units {
				if len(unit.Name) > systemd.MaxNameLength {
					p.Report(unitNameTooLong, unit.NamePos(),
						"the unit's name has %d bytes, but systemd allows only %d",
						len(unit.Name), systemd.MaxNameLength).Hint("use a shorter name or mountpoint")
				}
			}
		},
	},
	{
		Reports:  []finding.Code{mountNotCanonical},
		Requires: []check.Requirement{facts.MountpointsByFault},
		OnNode: func(p *check.Pass) {
			for _, unit := range facts.MountpointsByFault.Of(p)[facts.ThroughSymlink] {
				place := p.Resolve(unit.Mountpoint())
				draft := p.Report(mountNotCanonical, check.WherePos(unit),
					"systemd will not mount on %s, which leads through a symlink to %s", unit.Mountpoint(), place)
				if unit.IsMadeForFilesystem() {
					draft.Hint("give the filesystem the path %s", place)
				} else {
					draft.Hint("use %s, and rename the unit to %s%s", place, systemd.PathUnit(place, unit.Name.Type()),
						orBindMounts(p, unit))
				}
			}
			for _, unit := range facts.MountpointsByFault.Of(p)[facts.OnSymlink] {
				p.Report(mountNotCanonical, check.WherePos(unit),
					"systemd will not mount on %s, which is a symlink on %s", unit.Mountpoint(), p.System.Name).
					Hint("remove the mount, and write that file under storage.files, with overwrite: true")
			}
		},
	},
	{
		Reports:  []finding.Code{mountReserved},
		Requires: []check.Requirement{facts.MountpointsByFault},
		InPlan: func(p *check.Pass, planned *plan.Plan) {
			for _, item := range droppedMounts(planned, plan.HidesSystem) {
				hint := "mount on a directory below /var"
				if p.System.Access(path.Join(item.Mountpoint, "any")) == distro.Writable {
					hint = "mount on a directory below it"
				}
				p.Report(mountReserved, mountpointPos(item), "a bind mount on %s would hide the running system",
					item.Mountpoint).
					Hint("%s", hint)
			}
			for _, item := range droppedMounts(planned, plan.Reserved) {
				reportReserved(p, mountpointPos(item), item.Mountpoint)
			}
		},
		OnNode: func(p *check.Pass) {
			for _, unit := range facts.MountpointsByFault.Of(p)[facts.Reserved] {
				reportReserved(p, check.WherePos(unit), unit.Mountpoint())
			}
		},
	},
	{
		Reports: []finding.Code{mountDuplicate},
		InPlan: func(p *check.Pass, planned *plan.Plan) {
			for _, item := range droppedMounts(planned, plan.Taken) {
				rival := "a hand-written mount"
				if item.RivalSource != "" {
					rival = "the mount of " + item.RivalSource
				}
				p.Report(mountDuplicate, mountpointPos(item), "two mounts have the same mountpoint, %s",
					item.Mountpoint).
					Also(item.RivalAt.Pos(), "%s is the other one", rival).
					Hint("remove one of the two, or give it another mountpoint")
			}
		},
	},
}

func droppedMounts(planned *plan.Plan, obstacle plan.Obstacle) []plan.DroppedMount {
	return facts.GroupBy(planned.Dropped, func(item plan.DroppedMount) plan.Obstacle { return item.Obstacle })[obstacle]
}

func mountpointPos(item plan.DroppedMount) finding.Position { return item.At.Near("mountpoint").Pos() }

// unitMounts returns the mounts that the config has unit files for. Those of fstab follow other rules.
func unitMounts(p *check.Pass) []*machine.Mount {
	return slices.DeleteFunc(slices.Clone(p.Mounts()), func(m *machine.Mount) bool { return m.FromFstab })
}

func misnamedMounts(p *check.Pass) {
	for _, unit := range facts.MountpointsByFault.Of(p)[facts.UnknownPlace] {
		if typed := unit.WhereSetting().Value; typed != "" && !strings.ContainsAny(typed[:1], "/%$") {
			p.Report(mountUnitName, check.WherePos(unit), "Where=%s is not an absolute path", typed).
				Hint("start it with /, without quotes")
		}
	}
	for _, unit := range facts.MountpointsByFault.Of(p)[facts.Misnamed] {
		want := systemd.PathUnit(unit.Mountpoint(), unit.Name.Type())
		draft := p.Report(mountUnitName, unit.NamePos(), "systemd refuses %s: the unit for %s must be named %s",
			unit.Name, unit.Mountpoint(), want).
			Also(check.WherePos(unit), "the mountpoint is set here").
			Hint("rename the unit%s", orBindMounts(p, unit))
		if unit.At.Near("name", "path").Style == yamldoc.DoubleQuoted && strings.Contains(string(want), `\`) {
			draft.Hint(`double quotes turn \x2d back into a dash: write the name in single quotes or none`)
		}
	}
}

// orBindMounts returns the end of a hint that offers bind_mounts, if an item there could replace the unit.
func orBindMounts(p *check.Pass, unit *machine.Unit) string {
	if unit.Name.Type() != systemd.Mount || unit.FromFstab || !unit.AsMount().IsBind() {
		return ""
	}
	return p.InSpec(", or replace it with an item of bind_mounts")
}

func reportReserved(p *check.Pass, at finding.Position, mountpoint string) {
	p.Report(mountReserved, at, "systemd refuses a mount unit on %s, which it manages itself", mountpoint).
		Hint("mount on another directory")
}
