package host

import (
	"cmp"
	"slices"
	"strings"

	"github.com/fcos-prep/fcos-prep/internal/emit"
	"github.com/fcos-prep/fcos-prep/internal/model/distro"
	"github.com/fcos-prep/fcos-prep/internal/plan"
	"github.com/fcos-prep/fcos-prep/internal/syntax/paths"
	"github.com/fcos-prep/fcos-prep/internal/syntax/shell"
	"github.com/fcos-prep/fcos-prep/internal/syntax/systemd"
)

func (c *clearance) beforeMount(mount *plan.Mount) obstruction {
	for _, other := range mount.Waits {
		if c.heldMounts[other] {
			return obstructed("settle that mount", "it comes after the mount on %s", other.Mountpoint)
		}
	}
	if isIdleRelay(mount, c.table) {
		return c.beforeUnits(mount)
	}
	have, err := unitFile(mount.Unit).installed(c.node)
	isOurs := err == nil
	found := cmp.Or(c.beforePath(mount.Source, mount), c.beforePath(mount.Mountpoint, mount),
		c.beforeKind(mount), c.beforeUnits(mount), c.beforeMountpoint(mount, isOurs), c.beforeLabels(mount),
		c.beforeOwner(mount.IDMap.From.Value, ""), c.beforeOwner(mount.IDMap.To.Value, ""))
	for _, step := range mount.Steps {
		// A source that is still root's is as systemd made it for this very mount.
		info, _ := c.node.Lstat(step.Path)
		wasMade := isOurs && emit.SourceOf(have.contents) == step.Path && info.UID == 0 && info.GID == 0
		found = cmp.Or(found, c.beforeOwner(step.Owner.User.Value, step.Owner.Group.Value),
			c.beforePath(step.Path, mount), c.beforeOwnership(step, mount, wasMade))
	}
	return found
}

// visible returns where what will be at a path is now, while the mounts before one are not all up yet.
func (c *clearance) visible(place string, before *plan.Mount) string {
	for _, mount := range slices.Backward(c.Plan.Mounts[:max(slices.Index(c.Plan.Mounts, before), 0)]) {
		if paths.Within(place, mount.Mountpoint) && !locate(c.node, mount, c.table).isUp() {
			place = paths.Rebase(place, mount.Mountpoint, mount.Source)
		}
	}
	return place
}

// beforePath covers the way to a path.
func (c *clearance) beforePath(path string, before *plan.Mount) obstruction {
	place, link := follow(c.node, c.visible(path, before))
	if link != "" {
		return obstructed("remove it, or name its target in the spec", "%s is a link that a user could have placed",
			link)
	}
	disk := cmp.Or(c.absentDisk(path, c.table), c.absentDisk(place, c.table))
	// The node may have a filesystem that the spec does not know of.
	for directory := range paths.Upward(place) {
		unit := systemd.PathUnit(directory, systemd.Mount)
		if disk == "" && directory != "/" && !c.table.has(directory) && !c.hasUnit(unit) && c.isDefinedElsewhere(unit) {
			disk = directory
		}
	}
	if disk != "" {
		return obstructed("mount it", "%s belongs on the filesystem for %s, which is not mounted", path, disk)
	}
	return obstruction{}
}

// isDefinedElsewhere reports whether the node's administrator has set up a mount, by a unit or in /etc/fstab.
func (c *clearance) isDefinedElsewhere(unit systemd.UnitName) bool {
	info, err := c.node.Lstat(unit.File())
	return err == nil && info.Type.IsRegular() && !hasPath(c.installed, unit.File()) ||
		exists(c.node, "/run/systemd/generator/"+string(unit))
}

func (c *clearance) beforeKind(mount *plan.Mount) obstruction {
	for _, place := range []string{mount.Source, mount.Mountpoint} {
		if info, err := c.node.Stat(c.visible(place, mount)); err == nil &&
			info.Type.IsDir() != (mount.Kind == paths.Directory) {
			return obstructed("move it away, or give the mount its type in the spec", "%s is a %s, and not a %s", place,
				kindOf(info), mount.Kind)
		}
	}
	return obstruction{}
}

func (c *clearance) beforeUnits(mount *plan.Mount) obstruction {
	for _, f := range filesOf(c.files, mount.At) {
		if f.unit == "" {
			continue
		}
		if causes := c.foreignDropins(f.unit); len(causes) > 0 {
			return obstructed("remove it, or add it to the config", "%s has %s", f.unit, causes[0])
		}
	}
	return obstruction{}
}

// beforeMountpoint covers what the mount would replace or hide.
func (c *clearance) beforeMountpoint(mount *plan.Mount, isOurs bool) obstruction {
	live, visible := locate(c.node, mount, c.table), c.visible(mount.Mountpoint, mount)
	if place, _ := follow(c.node, visible); place != visible && len(live.stack) == 0 {
		return obstructed("list it under image.links, or name that path", "a link leads from it to %s", place)
	}
	if !isOurs && c.isDefinedElsewhere(mount.Unit) {
		return obstructed("remove its line there", "/etc/fstab or the system has a mount for that place")
	}
	// The copy that a relay stands for may have arrived by itself.
	if mount.Relay != nil && live.isUp() {
		return obstruction{}
	}
	if len(live.stack) > 0 {
		v := verifier{node: c.node}
		if v.mount(live, c.Plan); !isOurs &&
			AnyDiffers(v.checks, aspectSource, aspectFlags, aspectPropagation, aspectSubmount, aspectIDMap) {
			return obstructed("unmount it", "a mount that fcos-prep did not make is there: %s",
				live.stack[0].describe())
		}
		return obstruction{}
	}
	for _, inner := range c.table.holder(mount.Mountpoint, nil).descendants(mount.Mountpoint) {
		if visible == mount.Mountpoint && (!mount.Recursive || mount.Source != mount.Mountpoint) {
			return obstructed("unmount that", "it would hide the mount on %s", inner.Mountpoint)
		}
	}
	byHand := emit.MountCommand(mount)
	if wouldHideData(c.node, c.Plan.System, mount, visible) {
		what := "the files in " + visible
		if mount.Kind == paths.File {
			what = "the contents of " + visible
		}
		return obstructed("move them to "+mount.Source+" or, to hide them on purpose, run: "+byHand,
			"it would hide %s", what)
	}
	relabels := mount.Labels == plan.LabelsOfMountpoint && exists(c.node, selinuxEnforce)
	if !isOurs && relabels && holdsData(c.node, c.visible(mount.Source, mount)) {
		return obstructed("run: "+byHand+" && restorecon -R "+shell.Quote(mount.Mountpoint),
			"it would rewrite the labels of the files in %s", mount.Source)
	}
	return obstruction{}
}

// beforeLabels covers files that would lose their own labels to that for containers.
func (c *clearance) beforeLabels(mount *plan.Mount) obstruction {
	if mount.Labels != plan.LabelsForContainers {
		return obstruction{}
	}
	source, v := c.visible(mount.Source, mount), verifier{node: c.node}
	service, _ := unitFile(mount.PossiblePrepareUnit()).installed(c.node)
	isLookedAfter := slices.ContainsFunc(emit.Commands(service.contents), func(command emit.Command) bool {
		return emit.SharedSource(command) == mount.Source
	})
	v.about(source, nil).label(source, emit.ContainerFileLabel)
	if isLookedAfter || !AnyDiffers(v.checks) || !holdsData(c.node, source) {
		return obstruction{}
	}
	return obstructed("run: chcon -Rh "+emit.ContainerFileLabel+" "+shell.Quote(source),
		"it would rewrite the labels of the files in %s", source)
}

// wouldHideData reports whether a mount that is down would cover someone's data, which is at a path for now.
// That holds for fcos-prep's own mountpoints too: a service goes on writing there while the mount is down.
// A file that the system or the config provides is there to be covered.
func wouldHideData(node Observer, system *distro.System, mount *plan.Mount, visible string) bool {
	// What a relay covers is covered in the source already.
	if mount.HidesSource() || mount.Relay != nil {
		return false
	}
	if mount.Kind == paths.File {
		info, err := node.Lstat(visible)
		_, isShipped := system.FilesBeforeIgnition[mount.Mountpoint]
		return mount.NeedsMountpoint() && !isShipped && err == nil && info.Type.IsRegular() && info.Size > 0
	}
	return holdsData(node, visible)
}

// holdsData takes empty files and directories for mountpoints that something has left.
func holdsData(node Observer, directory string) bool {
	return slices.ContainsFunc(node.List(directory), func(name string) bool {
		info, err := node.Lstat(directory + "/" + name)
		if err == nil && info.Type.IsDir() {
			return holdsData(node, directory+"/"+name)
		}
		return err != nil || !info.Type.IsRegular() || info.Size > 0
	})
}

// beforeOwnership covers a path that exists with another owner or mode, and that no generated unit looks after.
func (c *clearance) beforeOwnership(step plan.Step, before *plan.Mount, wasMade bool) obstruction {
	visible := c.visible(step.Path, before)
	if before != nil && locate(c.node, before, c.table).isUp() && paths.Within(step.Path, before.Mountpoint) {
		if step.Path != before.Source {
			return obstruction{} // it is covered, and is not touched
		}
		visible = before.Mountpoint
	}
	v := verifier{node: c.node}
	place, _ := follow(c.node, visible)
	if step.Owner.IsZero() || !exists(c.node, place) {
		return obstruction{}
	}
	v.about(place, nil).ownership(place, step.Owner.User.Value, step.Owner.Group.Value, step.Owner.Mode)
	if !AnyDiffers(v.checks) || place == visible && (wasMade || c.isLookedAfter(step.Path)) {
		return obstruction{}
	}
	var commands []string
	if owner := strings.TrimSuffix(step.Owner.User.Value+":"+step.Owner.Group.Value, ":"); owner != "" {
		commands = append(commands, "chown "+owner+" "+shell.Quote(place))
	}
	if step.Owner.Mode != nil {
		commands = append(commands, "chmod 0"+step.Owner.Mode.String()+" "+shell.Quote(place))
	}
	cure := "name another path in the spec or, if this one is meant, run: " + strings.Join(commands, " && ")
	if place != visible {
		return obstructed(cure, "a link leads from %s to %s, which has %s", visible, place, v.checks[0].Found)
	}
	return obstructed(cure, "%s was there before, with %s", place, v.checks[0].Found)
}

func (c *clearance) isLookedAfter(path string) bool {
	return slices.ContainsFunc(c.installed, func(have file) bool {
		return slices.ContainsFunc(emit.Commands(have.contents), func(command emit.Command) bool {
			step, sets := emit.OwnerStepOf(command)
			return sets && step.Path == path
		})
	})
}
