package explain

import (
	"slices"
	"strings"

	"github.com/fcos-prep/fcos-prep/internal/model/machine"
	"github.com/fcos-prep/fcos-prep/internal/syntax/paths"
	"github.com/fcos-prep/fcos-prep/internal/syntax/systemd"
)

// services says of each unit and Quadlet whether it starts, and what starts it.
func (p *page) services(node *machine.Machine) {
	p.heading("Services and other units")
	s := newStarts(node)
	for _, unit := range node.Written() {
		// The drop-ins for a Quadlet's service make a unit of the same name, and only the Quadlet is listed.
		isShadowed := s.find(unit.Manager, unit.Name) != unit
		if isShadowed || unit.IsRendered() {
			continue
		}
		label, remarks := s.describe(unit)
		if unit.Quadlet != nil {
			remarks = slices.Insert(remarks, 0, "from "+unit.Quadlet.File)
		}
		remarks = append(remarks, ownerOf(unit)...)
		p.listed(unit.At.Pos(), label, withRemarks(string(unit.Name), remarks...))
	}
	for _, unit := range node.Units {
		switch {
		case !unit.IsRendered() || unit.Name.Type() != systemd.Service:
		case s.boot.IsStarted(unit.Name):
			p.listed(unit.At.Pos(), "Added by fcos-prep, and run at boot", string(unit.Name))
		default:
			p.listed(unit.At.Pos(), "Added by fcos-prep, and run when needed", string(unit.Name))
		}
	}
}

// ownerOf returns a remark on whose unit it is, and none for a unit of the system.
func ownerOf(unit *machine.Unit) []string {
	switch {
	case !unit.Manager.IsUserManager:
		return nil
	case unit.Manager.User == "":
		return []string{"for every user"}
	}
	return []string{"as " + unit.Manager.User}
}

// describe returns the label of the list that a unit belongs in, and remarks for its name.
func (s *starts) describe(unit *machine.Unit) (label string, remarks []string) {
	trigger := s.triggeredBy[unit]
	isDisabled := unit.Enabled != nil && !*unit.Enabled
	hasStarter := len(s.startedBy[unit]) > 0 || trigger != nil
	switch {
	case s.isMasked(unit):
		return "Masked, so never started", nil
	case isDisabled && !unit.HasFile() && !hasStarter:
		return "Disabled, so started only if another unit asks for them", nil
	case s.losesItsLink(unit):
		return "Linked but not enabled, so the first boot removes the link", nil
	case s.isStarted[unit]:
		return s.describeStarted(unit)
	case trigger != nil && s.isStarted[trigger] && trigger.Name.Type() == systemd.Timer:
		return "Started by a timer", append([]string{string(trigger.Name)}, scheduleOf(trigger)...)
	case trigger != nil && s.isStarted[trigger]:
		return "Started on demand", []string{"by " + string(trigger.Name)}
	case unit.Name.IsTemplate():
		return "Templates, of which only instances run", nil
	case len(s.startedBy[unit]) > 0:
		return "Started only if another unit is", []string{"with " + list(slices.Compact(s.startedBy[unit]))}
	case trigger != nil:
		return "Started only if another unit is", []string{"by " + string(trigger.Name)}
	}
	return s.describeUnstarted(unit), nil
}

// describeStarted is for a unit that starts together with its systemd: the system's, or a user's.
func (s *starts) describeStarted(unit *machine.Unit) (label string, remarks []string) {
	for _, setting := range unit.Settings {
		if strings.HasPrefix(setting.Key, "Condition") || setting.Key == "ExecCondition" {
			remarks = []string{"if its conditions hold"}
		}
	}
	if manager := unit.Manager; manager.IsUserManager && (manager.User == "" || !s.node.Lingers(manager.User)) {
		return "Started when their user logs in", remarks
	}
	return "Started at boot", remarks
}

// describeUnstarted is for a unit that no unit of the config starts. It says "not started" only where that is certain.
func (s *starts) describeUnstarted(unit *machine.Unit) string {
	template := s.find(unit.Manager, unit.Name.Template())
	isKnown := unit.Defined || (template != nil && template.Defined)
	isOfSystem := !unit.Manager.IsUserManager && s.node.System.HasUnit(unit.Name)
	switch {
	case unit.IsEnabled() && !isKnown:
		return "Enabled, so started as their [Install] sections say"
	case unit.FromFstab:
		return "Mounted as /etc/fstab says"
	case isOfSystem || (!isKnown && !unit.HasFile()):
		return "Changed, and started as they would be anyway"
	case !isKnown || s.mayBeStartedOtherwise(unit):
		return "Not enabled, but something else may start them"
	case unit.IsEnabled() || unit.Quadlet != nil:
		return "Not started, as they have no WantedBy= under [Install]"
	}
	return "Not started, as they are not enabled"
}

// mayBeStartedOtherwise reports whether a unit may be started in a way that cannot be followed here: by a config from
// a URL, a preset, a setting such as OnFailure=, a file or a command.
func (s *starts) mayBeStartedOtherwise(unit *machine.Unit) bool {
	anyUnitMayBeEnabled := s.node.Config.Partial || s.hasPresets
	if anyUnitMayBeEnabled || s.isNamed[unit.Name] || s.boot.IsPulledIn(unit.Name) {
		return true
	}
	return s.node.Mentions(string(unit.Name)) || s.node.RunsOn([]string{"systemctl"}, unit.Name.Stem())
}

// losesItsLink reports whether a unit is started only through a link that the system's presets remove.
func (s *starts) losesItsLink(unit *machine.Unit) bool {
	isOnlyLinked := unit.Enabled == nil && len(unit.LinkedFrom) > 0 && len(unit.LinkedFrom) == len(s.startedBy[unit])
	isNewSystemUnit := !unit.Manager.IsUserManager && unit.Defined && !unit.FromFstab &&
		!s.node.System.HasUnit(unit.Name)
	return isOnlyLinked && isNewSystemUnit && s.node.System.FullPreset && !s.hasPresets
}

func isPreset(entry machine.Entry) bool {
	return paths.Below(entry.Place, "/etc/systemd/system-preset")
}

// scheduleOf returns the settings of a timer that say when it fires, such as OnCalendar=daily.
func scheduleOf(timer *machine.Unit) (settings []string) {
	for _, key := range []string{
		"OnCalendar", "OnBootSec", "OnStartupSec", "OnActiveSec", "OnUnitActiveSec", "OnUnitInactiveSec",
	} {
		for _, setting := range timer.List("Timer", key) {
			settings = append(settings, key+"="+setting.Value)
		}
	}
	return settings
}
