package lint

import (
	"slices"
	"strings"

	"github.com/fcos-prep/fcos-prep/internal/finding"
	"github.com/fcos-prep/fcos-prep/internal/model/distro"
	"github.com/fcos-prep/fcos-prep/internal/model/machine"
	"github.com/fcos-prep/fcos-prep/internal/plan"
	"github.com/fcos-prep/fcos-prep/internal/syntax/paths"
	"github.com/fcos-prep/fcos-prep/internal/syntax/systemd"
	"github.com/fcos-prep/fcos-prep/internal/syntax/yamldoc"
	"github.com/fcos-prep/fcos-prep/pkg/diag"
)

func (c *checker) checkMounts() {
	for _, unit := range c.Units {
		unitType := unit.Name.Type()
		if unitType != systemd.Mount && unitType != systemd.Automount || unit.Masked {
			continue
		}
		// A drop-in can move a unit of the system to another Where= too.
		if unit.Defined || unit.WhereSetting().Value != "" {
			c.checkMountpoint(unit)
		}
		if unit.Defined {
			c.checkStarted(unit)
		}
		if unit.Defined && unitType == systemd.Automount {
			c.checkAutomount(unit)
		}
	}
	for _, mount := range c.Mounts() {
		c.checkSource(mount)
		// Generated options are right by construction. In a config rendered earlier, a service completes them.
		completed := slices.ContainsFunc(mount.Settings, func(s machine.Setting) bool { return plan.IsFlagsUnit(s.Value) })
		if !mount.Last("Mount", "Options").Text.Generated && mount.IsBind() && !completed {
			c.checkBindOptions(mount)
		}
	}
}

// wherePos returns the place of Where=, or of the path that Butane made it from.
func wherePos(unit *machine.Unit) diag.Position { return unit.WhereSetting().Pos() }

func (c *checker) checkMountpoint(unit *machine.Unit) {
	at, where := wherePos(unit), unit.Mountpoint()
	if written := unit.WhereSetting().Value; written != "" && !strings.ContainsAny(written[:1], "/%$") {
		c.findings.Add(finding.MountUnitName, at, "Where=%s is not an absolute path", written).Hint("start it with /, without quotes")
	}
	if where == "" {
		return
	}
	place := c.Resolve(where)
	switch {
	case place != where:
		c.findings.Add(finding.MountNotCanonical, at, "systemd will not mount on %s, which leads through a symlink to %s", where, place).
			Hint("use %s, in a unit named %s; bind_mounts does this for you", place, systemd.PathUnit(place, unit.Name.Type()))
	case unit.Name != systemd.PathUnit(where, unit.Name.Type()):
		c.reportUnitName(unit, where)
	case c.IsSymlinkedFile(place):
		c.findings.Add(finding.MountNotCanonical, at, "systemd will not mount on %s, which is a symlink on %s", where, c.System.Name).
			Hint("replace it with a file under storage.files, with overwrite: true")
	case distro.IsReservedMountpoint(place):
		plan.ReportReserved(c.findings, at, place)
	default:
		c.checkCreatable(at, place)
		c.checkSysext(at, place)
	}
}

func (c *checker) reportUnitName(unit *machine.Unit, where string) {
	name, want := unit.At.Near("name", "path"), systemd.PathUnit(where, unit.Name.Type())
	draft := c.findings.Add(finding.MountUnitName, name.Pos(), "systemd refuses %s: the unit for %s must be named %s", unit.Name, where, want).
		Also(wherePos(unit), "the mountpoint").Hint("rename it, or use bind_mounts, which names the unit for you")
	if name.Style == yamldoc.DoubleQuoted && strings.Contains(string(want), `\`) {
		draft.Hint(`double quotes turn \x2d back into a dash: write the name in single quotes or none`)
	}
}

func (c *checker) checkCreatable(at diag.Position, place string) {
	if _, nested := paths.Closest(c.mounts, paths.Parent(place)); nested && place != "/" {
		return
	}
	switch c.Presence(place) {
	case machine.Impossible:
		c.reportUncreatable(at, place)
	case machine.Uncertain:
		c.findings.Add(finding.PathReadOnly, at, "mountpoint %q cannot be created, so the image must have it: %s", place, c.ReadOnlyReason(place)).
			Hint("use a path below /var, or list %s under image.directories if your image has it", place).WarningIf(true)
	case machine.Available:
	}
}

func (c *checker) reportUncreatable(at diag.Position, place string) {
	// Before composefs, a unit could lift the immutable attribute of / and make the directory.
	c.findings.Add(finding.PathReadOnly, at, "mountpoint %q cannot be created: %s", place, c.ReadOnlyReason(place)).
		Hint("use %s, or list %s under image.directories if your image has it", machine.WritableAlternative(place), place).WarningIf(c.Mentions("chattr") || c.Mentions("/usr/bin/chattr"))
}

func (c *checker) checkSysext(at diag.Position, place string) {
	if !c.System.HasSysext {
		return
	}
	if paths.Below(place, "/usr") {
		c.findings.Add(finding.MountSysext, at, "the mount on %s is lost when systemd-sysext merges or refreshes an extension over /usr", place).
			Hint("ship the contents as a system extension, or mount below /var or /opt")
	}
	if parent, nested := paths.Closest(c.mounts, paths.Parent(place)); nested && paths.Below(parent.Where, "/opt") {
		c.findings.Add(finding.MountSysext, at, "nested mounts in /opt make systemd-sysext fail to merge extensions over it").
			Also(wherePos(parent.Unit), "the mount above it").Hint("mount below /var, or side by side")
	}
}

func (c *checker) checkStarted(unit *machine.Unit) {
	// Butane has its own warning for a unit that is enabled without an [Install] section.
	if unit.Enabled != nil || c.boot.IsPulledIn(unit.Name) || c.Config.Partial || c.Mentions(string(unit.Name)) || c.Mentions(unit.Mountpoint()) {
		return
	}
	c.findings.Add(finding.MountNotStarted, unit.At.Near("name", "path").Pos(), "nothing starts %s: it is not enabled, and no unit pulls it in", unit.Name).
		Hint("list it under systemd.units with enabled: true, and give it WantedBy=local-fs.target in [Install]")
}

func (c *checker) checkAutomount(unit *machine.Unit) {
	name := systemd.UnitName(unit.Name.Stem() + string(systemd.Mount))
	if c.Unit(name) == nil && !c.Config.Partial && c.EntryAt("/etc/fstab") == nil && !slices.Contains(c.System.Mounts, unit.Mountpoint()) {
		c.findings.Add(finding.MountIncomplete, unit.At.Near("name", "path").Pos(), "systemd refuses %s: there is no %s for it to trigger", unit.Name, name).
			Hint("add that mount unit")
	}
}
