package change

import (
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/fcos-prep/fcos-prep/internal/host"
	"github.com/fcos-prep/fcos-prep/internal/model/machine"
	"github.com/fcos-prep/fcos-prep/internal/syntax/fstab"
	"github.com/fcos-prep/fcos-prep/internal/syntax/paths"
	"github.com/fcos-prep/fcos-prep/internal/syntax/systemd"
)

// unitChange is what the changed paths mean for one unit.
type unitChange struct {
	// isChanged says that its file, a drop-in, or a file that it names has changed.
	isChanged bool
	// isNew says that it has gained its file or a link that starts it, or has lost its mask.
	isNew bool
	// isGone says that it has lost its file, or is masked.
	isGone bool
	// hasLostStarter says that a link which started it is gone.
	hasLostStarter bool
	// wasKeptDown says that an unfinished run may be why it does not run.
	wasKeptDown bool
}

// unitChanges has the units that a plan concerns.
type unitChanges struct {
	byUnit map[Unit]*unitChange
	// reloads has the user of each manager that has to read its files again, and "" for the system's.
	// A user may be there several times.
	reloads []string
}

func (c *unitChanges) of(unit Unit) *unitChange {
	if c.byUnit[unit] == nil {
		c.byUnit[unit] = new(unitChange)
	}
	return c.byUnit[unit]
}

func (c *unitChanges) managers() []string {
	return slices.Compact(slices.Sorted(slices.Values(c.reloads)))
}

// unitChanges finds the units that some changed paths belong to, or are named by.
func (p *planning) unitChanges(places []string) *unitChanges {
	changes := &unitChanges{byUnit: map[Unit]*unitChange{}}
	for _, place := range places {
		p.addChangedPath(place, changes)
	}
	p.addNamedFiles(places, changes)
	for _, unit := range p.options.Pending.Restarts {
		changes.of(unit).isChanged = true
	}
	for _, unit := range slices.Collect(maps.Keys(changes.byUnit)) {
		if unit.Name.IsTemplate() {
			p.passOnToInstances(unit, changes)
		}
	}
	if len(p.options.Pending.Places) > 0 {
		p.addServicesOfSockets(changes)
	}
	if p.options.Pending.WasRebooted {
		p.addUnitsThatTheBootMissed(changes)
	}
	return changes
}

// addServicesOfSockets is for a run that may have been killed while it had stopped a service for its socket's sake.
func (p *planning) addServicesOfSockets(changes *unitChanges) {
	for _, unit := range slices.Collect(maps.Keys(changes.byUnit)) {
		service := Unit{unit.User, unit.Name.WithType(systemd.Service)}
		if unit.Name.Type() == systemd.Socket && p.state(service).LoadState == "loaded" {
			changes.of(service).wasKeptDown = true
		}
	}
}

// addUnitsThatTheBootMissed finds the config's units that have failed in this boot, or have not been started in it.
// They may need something that an unfinished run had not written yet, even if their own files were in order.
func (p *planning) addUnitsThatTheBootMissed(changes *unitChanges) {
	units := slices.Collect(maps.Keys(p.writtenUnits()))
	p.askStates(units)
	for _, unit := range units {
		state := p.state(unit)
		wasNeverStarted := state.InvocationID == "" && !state.IsRunning()
		if state.LoadState == "loaded" && (state.HasFailed() || wasNeverStarted) {
			changes.of(unit).wasKeptDown = true
		}
	}
}

// passOnToInstances gives a template's change to its instances: those that are loaded, and those of the config.
func (p *planning) passOnToInstances(template Unit, changes *unitChanges) {
	names := p.node.Instances(template.User, template.Name)
	for _, unit := range p.whole.Units {
		if template.User == "" && unit.Name.Template() == template.Name {
			names = append(names, unit.Name)
		}
	}
	for _, name := range names {
		from := changes.byUnit[template]
		to := changes.of(Unit{template.User, name})
		to.isChanged = to.isChanged || from.isChanged
		to.isGone = to.isGone || from.isGone
		to.isNew = to.isNew || from.isNew
	}
}

func (p *planning) addChangedPath(place string, changes *unitChanges) {
	if place == machine.Fstab {
		changes.reloads = append(changes.reloads, "")
		p.addFstabChange(changes)
	} else if paths.Below(place, systemd.UnitDirectory) {
		changes.reloads = append(changes.reloads, "")
		p.addUnitPath("", systemd.UnitDirectory, place, changes)
	} else if directory, manager, isUserUnit := p.whole.UserUnitDirectory(place); isUserUnit {
		for _, user := range p.runningUsers(manager) {
			changes.reloads = append(changes.reloads, user)
			p.addUnitPath(user, directory, place, changes)
		}
	} else if manager, isQuadlet := p.whole.QuadletManager(place); isQuadlet {
		for _, user := range p.runningUsers(manager) {
			changes.reloads = append(changes.reloads, user)
			p.addQuadletPath(user, place, changes)
		}
	}
}

// runningUsers returns the users whose running managers are meant, or "" for the system's manager.
func (p *planning) runningUsers(manager machine.Manager) (names []string) {
	if !manager.IsUserManager {
		return []string{""}
	}
	for _, uid := range p.node.List("/run/user") {
		user, exists := p.accounts.user(uid)
		isMeant := manager.User == "" || manager.User == user.Name || manager.User == uid
		if exists && isMeant && p.state(Unit{user.Name, "default.target"}).LoadState != "" {
			names = append(names, user.Name)
		}
	}
	return names
}

// addUnitPath reads a path below a directory of units: a unit's file or mask, a drop-in, or a link that starts a unit.
func (p *planning) addUnitPath(user, directory, place string, changes *unitChanges) {
	after, _ := p.describe(place)
	parent := paths.Parent(place)
	owner, inDropinDirectory := strings.CutSuffix(path.Base(parent), ".d")
	_, isDependency := ownerOfLink(place)
	name, nameErr := systemd.ParseUnitName(path.Base(place))
	switch {
	case parent == directory && nameErr == nil:
		p.addUnitFile(Unit{user, name}, place, changes)
	case paths.Parent(parent) != directory:
	case isDependency && nameErr == nil && after.Exists():
		changes.of(Unit{user, name}).isNew = true
	case isDependency && nameErr == nil:
		changes.of(Unit{user, name}).hasLostStarter = true
	case inDropinDirectory && path.Ext(place) == ".conf":
		name, err := systemd.ParseUnitName(owner)
		if isForManyUnits := err != nil || strings.HasSuffix(name.Stem(), "-"); isForManyUnits {
			p.note("%s takes effect for a running unit only when that unit restarts", place)
		} else {
			changes.of(Unit{user, name}).isChanged = true
		}
	}
}

func (p *planning) addUnitFile(unit Unit, place string, changes *unitChanges) {
	after, _ := p.describe(place)
	before, _ := host.Describe(p.node, place)
	isAlias := func(link host.Object) bool {
		return link.Kind == paths.Link && link.Target != maskTarget && path.Base(link.Target) != string(unit.Name)
	}
	if isAlias(after) || (isAlias(before) && !after.Exists()) {
		return
	}
	change := changes.of(unit)
	change.isChanged = true
	change.isNew = change.isNew || !before.Exists() || before.Target == maskTarget || p.wasCutShort(place)
	change.isGone = after.Target == maskTarget || (!after.Exists() && !p.hasOtherFile(unit))
}

// wasCutShort reports whether an unfinished run was changing a path. What the path was before that is not known.
func (p *planning) wasCutShort(place string) bool {
	_, isPending := slices.BinarySearch(p.options.Pending.Places, place)
	_, isUnfinished := slices.BinarySearch(p.options.Unfinished, place)
	return isPending || isUnfinished
}

// hasOtherFile reports whether a unit that loses its file still has one: the vendor's, or one made of a Quadlet.
func (p *planning) hasOtherFile(unit Unit) bool {
	if written := p.writtenUnit(unit); written != nil && (written.HasFile() || written.FromFstab) {
		return true
	}
	if unit.User != "" {
		return host.Exists(p.node, "/usr/lib/systemd/user/"+string(unit.Name))
	}
	file, _ := p.findUnitFile(unit.Name)
	return file != ""
}

// addQuadletPath reads a path in a directory of Quadlets. The service of the old file may have another name.
func (p *planning) addQuadletPath(user, place string, changes *unitChanges) {
	owner, inDropinDirectory := strings.CutSuffix(path.Base(paths.Parent(place)), ".d")
	if inDropinDirectory {
		p.addQuadletDropin(user, systemd.UnitName(owner), changes)
		return
	}
	if machine.QuadletSection(place) == "" {
		return
	}
	oldText, oldErr := p.node.ReadFile(place)
	old := machine.ReadQuadlet(place, oldText)
	wasStarted := oldErr == nil && len(quadletStarters(old)) > 0
	if oldErr == nil {
		change := changes.of(Unit{user, old.Name})
		change.isChanged = true
		change.isGone = !p.hasOtherFile(Unit{user, old.Name})
		change.hasLostStarter = wasStarted
	}
	for _, unit := range p.whole.Written() {
		if unit.Quadlet != nil && unit.Quadlet.Place == place {
			change := changes.of(Unit{user, unit.Name})
			change.isChanged = true
			change.isNew = change.isNew || !wasStarted || unit.Name != old.Name || p.wasCutShort(place)
		}
	}
}

func (p *planning) addQuadletDropin(user string, owner systemd.UnitName, changes *unitChanges) {
	for _, unit := range p.whole.Written() {
		if unit.Quadlet == nil || !slices.Contains(p.runningUsers(unit.Manager), user) {
			continue
		}
		file := systemd.UnitName(unit.Quadlet.File)
		if owner == file || owner == file.Template() || slices.Contains(file.Families(), owner) {
			changes.of(Unit{user, unit.Name}).isChanged = true
		}
	}
}

// addFstabChange starts the mounts and swaps that /etc/fstab has gained.
// Those that it has lost stay until the next boot.
func (p *planning) addFstabChange(changes *unitChanges) {
	for _, unit := range p.whole.Units {
		if unit.FromFstab {
			changes.of(Unit{Name: unit.Name}).isNew = true
		}
	}
	before, _ := p.node.ReadFile(machine.Fstab)
	if strings.HasPrefix(p.readFuture(machine.Fstab), before) {
		return
	}
	p.note("mounts that were changed or removed in %s stay as they are until the next boot", machine.Fstab)
	for _, entry := range fstab.Parse(before) {
		if mountpoint := p.whole.Resolve(entry.Target); path.IsAbs(entry.Target) && p.mountTable.Has(mountpoint) {
			unit := Unit{Name: systemd.PathUnit(mountpoint, systemd.Mount)}
			p.plan.Bystanders = append(p.plan.Bystanders, Job{Unit: unit, WasRunning: true})
		}
	}
}

// writtenUnits returns the config's units, by their running managers.
func (p *planning) writtenUnits() map[Unit]*machine.Unit {
	if p.written != nil {
		return p.written
	}
	p.written = map[Unit]*machine.Unit{}
	for _, written := range p.whole.Written() {
		for _, user := range p.runningUsers(written.Manager) {
			if key := (Unit{user, written.Name}); p.written[key] == nil || written.HasFile() {
				p.written[key] = written
			}
		}
	}
	return p.written
}

// writtenUnit returns the config's model of a unit, or nil.
// An instance has its template's, unless it has a file itself.
func (p *planning) writtenUnit(unit Unit) *machine.Unit {
	own := p.writtenUnits()[unit]
	template := p.writtenUnits()[Unit{unit.User, unit.Name.Template()}]
	if template != nil && (own == nil || !own.HasFile()) {
		return template
	}
	return own
}
