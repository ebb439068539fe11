package lint

import (
	"slices"
	"strings"

	"github.com/fcos-prep/fcos-prep/internal/config/ignition"
	"github.com/fcos-prep/fcos-prep/internal/finding"
	"github.com/fcos-prep/fcos-prep/internal/finding/suggest"
	"github.com/fcos-prep/fcos-prep/internal/input/spec"
	"github.com/fcos-prep/fcos-prep/internal/model/distro"
	"github.com/fcos-prep/fcos-prep/internal/model/machine"
	"github.com/fcos-prep/fcos-prep/internal/model/ordering"
	"github.com/fcos-prep/fcos-prep/internal/syntax/paths"
	"github.com/fcos-prep/fcos-prep/internal/syntax/systemd"
)

func (c *checker) checkSource(mount *machine.Mount) {
	what := mount.Last("Mount", "What")
	if what.Value == "" {
		c.findings.Add(finding.MountIncomplete, what.Pos(), "systemd refuses %s: it has no What= in a [Mount] section", mount.Name).Hint("add What= with the device or directory")
		return
	}
	if mount.Source == "" || what.Text.Generated {
		return
	}
	source := c.Resolve(mount.Source)
	if !mount.IsBind() {
		isDirectory := c.KindAt(source) == ignition.Directory
		mayHaveAnotherUse := mount.HasOption("move", "remount", "loop") || strings.ContainsAny(mount.Last("Mount", "Options").Value, "$%")
		if !paths.Within(source, "/dev") && !mount.IsRemote() && !mayHaveAnotherUse && (mount.Type == "none" || mount.Type == "" && isDirectory) {
			c.findings.Add(finding.MountMissingBind, what.Pos(), "without the bind option, mount takes %s for a block device and fails", mount.Source).
				Hint("add bind to Options=, or use bind_mounts")
		}
		return
	}
	holder, held := paths.Closest(c.mounts, source)
	sourceKind, mountpointKind := c.KindAt(source), c.KindAt(mount.Where)
	switch {
	case held && holder != mount && !paths.Within(mount.Source, holder.Where) && !waitsExplicitly(mount, holder):
		c.findings.Add(finding.MountSourceUnordered, what.Pos(), "%s leads through a symlink into the mount on %s, which systemd will not wait for", mount.Source, holder.Where).
			Also(wherePos(holder.Unit), "that mount").Hint("write What=%s; bind_mounts does this for you", source)
	case held && holder != mount && holder.HasOption("unbindable", "runbindable"):
		c.findings.Add(finding.MountSourceUnusable, what.Pos(), "%s lies on an unbindable mount", mount.Source).
			Also(wherePos(holder.Unit), "that mount").Hint("drop unbindable there")
	case source == distro.ResolvConf && c.EntryAt(source) == nil && c.System.HasFacts && c.boot.IsStarted(mount.Name) && c.boot.Phase(mount.Name) == ordering.Early:
		c.findings.Add(finding.MountSourceUnusable, what.Pos(), "%s may not exist yet when local filesystems are mounted: it comes with %s", source, c.System.ResolvConfWriter).
			Hint("use bind_mounts, which waits for it").WarningIf(true)
	case !held && sourceKind != "" && mountpointKind != "" && sourceKind != mountpointKind:
		c.findings.Add(finding.MountTypeMismatch, what.Pos(), "%s is a %s, and cannot be mounted on the %s %s", mount.Source, sourceKind, mountpointKind, mount.Where).
			Hint("give the mountpoint as the full path that the %s should have", sourceKind)
	}
}

func waitsExplicitly(mount, holder *machine.Mount) bool {
	return slices.ContainsFunc(mount.Settings, func(s machine.Setting) bool {
		return s.Key == "After" && strings.Contains(s.Value, string(holder.Name)) || s.Key == "RequiresMountsFor" && strings.Contains(s.Value, holder.Where)
	}) || slices.ContainsFunc(holder.Settings, func(s machine.Setting) bool {
		return s.Key == "Before" && strings.Contains(s.Value, string(mount.Name))
	}) || paths.Within(mount.Where, holder.Where)
}

// bindOptions are the words that mean something for a bind mount, beside those of a spec.
var bindOptions = []string{
	"bind", "rbind", "defaults", "nofail", "noauto", "auto", "_netdev", "atime", "noatime", "diratime", "nodiratime", "relatime", "norelatime",
	"strictatime", "lazytime", "nosymfollow", "symfollow", "user", "users", "nouser", "owner", "group", "sync", "async", "none",
}

func (c *checker) checkBindOptions(mount *machine.Mount) {
	at := mount.Last("Mount", "Options").Pos()
	known := append(spec.OptionNames(), bindOptions...)
	// Flatcar takes the careful route for generated mounts, but its current releases have the new mount(8).
	classic := c.System.ClassicMount && c.System.ManagedByOperator
	for _, option := range mount.Options {
		word, value, _ := strings.Cut(option, "=")
		flag := spec.Option(word)
		switch meant, isSlip := suggest.Nearest(word, known); {
		case isSlip && value == "" && !slices.Contains(known, word):
			c.findings.Add(finding.MountOptionIneffective, at, "a bind mount ignores the unknown option %q", word).Hint("did you mean %q?", meant)
		case flag.Restriction() == "":
		case classic && (value == "recursive" || flag != flag.Restriction() && flag != spec.ReadWrite):
			c.findings.Add(finding.MountOptionIneffective, at, "the mount command of RHCOS 9 ignores %s on a bind mount", option).Hint("use bind_mounts, whose flags hold there too")
		case flag == flag.Restriction() && mount.HasOption("rbind") && !mount.HasOption(word+"=recursive"):
			c.findings.Add(finding.MountOptionIneffective, at, "with rbind, %s covers only the top mount and not its submounts", word).
				Hint("use bind_mounts with recursive: true, or add %s=recursive where mount is 2.39 or later", word)
		}
	}
	refusal := mount.Last("Unit", "RefuseManualStop").Value
	if mount.HasOption("rbind") && !mount.HasOption("rslave", "rprivate", "runbindable") && (refusal == "" || systemd.IsFalse(refusal)) {
		c.findings.Add(finding.MountStopUnmountsSource, at, "stopping %s will also unmount the submounts of its source", mount.Name).
			Hint("add rslave to Options=, or RefuseManualStop=yes if it has to be two-way; bind_mounts does this for you")
	}
}
