package explain

import (
	"slices"
	"strings"

	"github.com/fcos-prep/fcos-prep/internal/model/machine"
	"github.com/fcos-prep/fcos-prep/internal/model/ordering"
	"github.com/fcos-prep/fcos-prep/internal/syntax/systemd"
)

// starts knows what starts each hand-written unit. It covers what ordering.Boot leaves out: Quadlets, the units
// of users, instances of templates, and the units that timers, sockets and paths start.
type starts struct {
	node *machine.Machine
	boot *ordering.Boot
	// byName has each unit by its name, and a Quadlet also by the name of its file.
	byName map[unitKey]*machine.Unit
	// startedBy has the names of the units that want or need a unit.
	startedBy map[*machine.Unit][]systemd.UnitName
	// triggeredBy has the timer, socket, path or automount of a unit.
	triggeredBy map[*machine.Unit]*machine.Unit
	// isStarted holds for the units that start together with their systemd: the system's, or a user's.
	isStarted map[*machine.Unit]bool
	// isNamed holds for the units that another may start later, as with OnFailure=, or enables, as with Also=.
	isNamed map[systemd.UnitName]bool
	// hasPresets says that the config has a preset file, which may enable any unit.
	hasPresets bool
}

type unitKey struct {
	manager machine.Manager
	name    systemd.UnitName
}

func newStarts(node *machine.Machine) *starts {
	s := &starts{
		node: node, boot: ordering.New(node), byName: map[unitKey]*machine.Unit{},
		startedBy: map[*machine.Unit][]systemd.UnitName{}, triggeredBy: map[*machine.Unit]*machine.Unit{},
		isStarted: map[*machine.Unit]bool{}, isNamed: map[systemd.UnitName]bool{},
		hasPresets: slices.ContainsFunc(node.Entries, isPreset),
	}
	// The Quadlets come last, so each takes the place of a unit that only has drop-ins for its service.
	for _, unit := range node.Written() {
		s.byName[unitKey{unit.Manager, unit.Name}] = unit
		if unit.Quadlet != nil {
			s.byName[unitKey{unit.Manager, systemd.UnitName(unit.Quadlet.File)}] = unit
		}
	}
	for _, unit := range node.Written() {
		s.addRelations(unit)
	}
	s.followFromBoot()
	return s
}

// find returns the hand-written unit that a name means to one systemd, or nil. A user's systemd also has the units
// that are installed for every user.
func (s *starts) find(manager machine.Manager, name systemd.UnitName) *machine.Unit {
	if own := s.byName[unitKey{manager, name}]; own != nil || !manager.IsUserManager {
		return own
	}
	return s.byName[unitKey{machine.Manager{IsUserManager: true}, name}]
}

// addRelations records what starts a unit, and which other units it starts, triggers or names.
func (s *starts) addRelations(unit *machine.Unit) {
	named := s.find(unit.Manager, unit.Name)
	s.startedBy[named] = append(s.startedBy[named], s.installedInto(unit)...)
	for _, name := range dependenciesOf(unit) {
		if other := s.find(unit.Manager, name); other != nil {
			s.startedBy[other] = append(s.startedBy[other], unit.Name)
		}
	}
	for _, setting := range unit.Settings {
		if slices.Contains([]string{"OnFailure", "OnSuccess", "Also", "Sockets"}, setting.Key) {
			for name := range strings.FieldsSeq(setting.Value) {
				s.isNamed[systemd.UnitName(name)] = true
			}
		}
	}
	if triggered := s.find(unit.Manager, triggeredName(unit)); triggered != nil {
		s.triggeredBy[triggered] = unit
	}
}

// installedInto returns the units that start a unit because it is enabled or linked.
func (s *starts) installedInto(unit *machine.Unit) (names []systemd.UnitName) {
	installed := *unit
	if template := s.find(unit.Manager, unit.Name.Template()); template != nil && !unit.HasFile() {
		installed.Settings = slices.Concat(template.Settings, unit.Settings)
	}
	// Podman carries out a Quadlet's [Install] section by itself.
	if unit.Quadlet != nil {
		installed.Enabled = new(true)
		pod := unit.Last("Container", "Pod").Value
		startsWithPod := !systemd.IsFalse(unit.Last("Container", "StartWithPod").Value)
		if pod != "" && startsWithPod {
			names = append(names, systemd.UnitName(pod))
		}
	}
	for _, link := range installed.Starters() {
		names = append(names, link.Owner)
	}
	return names
}

// dependenciesOf returns the units that start with a unit. For a Quadlet, some are the names of other Quadlets' files.
func dependenciesOf(unit *machine.Unit) (names []systemd.UnitName) {
	for _, setting := range unit.Settings {
		isDependency := setting.Section == "Unit" &&
			slices.Contains([]string{"Wants", "Requires", "BindsTo", "Upholds"}, setting.Key)
		namesQuadlet := unit.Quadlet != nil && setting.Section == unit.Quadlet.Section
		isSeparator := func(r rune) bool { return strings.ContainsRune(" \t:,=", r) }
		for word := range strings.FieldsFuncSeq(setting.Value, isSeparator) {
			if isDependency || (namesQuadlet && machine.QuadletSection(word) != "") {
				names = append(names, systemd.UnitName(word))
			}
		}
	}
	return names
}

// triggeredName returns the unit that a timer, socket, path or automount starts, and "" for any other unit.
func triggeredName(unit *machine.Unit) systemd.UnitName {
	key := "Unit"
	switch unit.Name.Type() {
	case systemd.Timer, systemd.Path:
	case systemd.Socket:
		key = "Service"
	case systemd.Automount:
		return unit.Name.WithType(systemd.Mount)
	default:
		return ""
	}
	if named := unit.Last(unit.Name.Type().Section(), key).Value; named != "" {
		return systemd.UnitName(named)
	}
	if systemd.IsTrue(unit.Last("Socket", "Accept").Value) {
		return systemd.UnitName(unit.Name.Stem() + "@.service")
	}
	return unit.Name.WithType(systemd.Service)
}

// followFromBoot fills in isStarted. It begins with the units that their systemd starts as it comes up, and follows
// each started unit to the units that it pulls in. A masked unit or a template ends the chain.
func (s *starts) followFromBoot() {
	pulls := map[*machine.Unit][]*machine.Unit{}
	var pending []*machine.Unit
	for _, unit := range s.node.Written() {
		if !unit.Manager.IsUserManager && s.boot.IsStarted(unit.Name) {
			pending = append(pending, unit)
		}
		for _, name := range s.startedBy[unit] {
			if s.isReached(unit.Manager, name) {
				pending = append(pending, unit)
			} else if starter := s.find(unit.Manager, name); starter != nil {
				pulls[starter] = append(pulls[starter], unit)
			}
		}
	}
	for ; len(pending) > 0; pending = pending[1:] {
		if unit := pending[0]; !s.isStarted[unit] && !s.isMasked(unit) && !unit.Name.IsTemplate() {
			s.isStarted[unit] = true
			pending = append(pending, pulls[unit]...)
		}
	}
}

// isReached reports whether a systemd starts a unit as it comes up, without the help of a Quadlet or a user's unit.
func (s *starts) isReached(manager machine.Manager, name systemd.UnitName) bool {
	ofEverySystemd := []systemd.UnitName{
		"default.target", "basic.target", "timers.target", "sockets.target", "paths.target",
	}
	ofTheSystem := []systemd.UnitName{systemd.MultiUser, "sysinit.target", "local-fs.target", "remote-fs.target"}
	if slices.Contains(ofEverySystemd, name) {
		return true
	}
	return !manager.IsUserManager && (slices.Contains(ofTheSystem, name) || s.boot.IsStarted(name))
}

// isMasked also holds for a Quadlet whose service is masked.
func (s *starts) isMasked(unit *machine.Unit) bool {
	service := s.node.Unit(unit.Name)
	return unit.Masked || (!unit.Manager.IsUserManager && service != nil && service.Masked)
}
