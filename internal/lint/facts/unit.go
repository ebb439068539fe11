package facts

import (
	"slices"
	"strings"

	"github.com/fcos-prep/fcos-prep/internal/lint/check"
	"github.com/fcos-prep/fcos-prep/internal/model/machine"
	"github.com/fcos-prep/fcos-prep/internal/model/ordering"
)

// Boot is the order in which systemd starts the node's units.
var Boot = &check.Analysis[*ordering.Boot]{
	Compute: func(p *check.Pass) *ordering.Boot { return ordering.New(p.Machine) },
}

// IsMeantToRun reports whether the config starts a unit of its own, at boot or through another.
func IsMeantToRun(p *check.Pass, unit *machine.Unit) bool {
	switch {
	case unit.Quadlet != nil:
		return len(InstalledBy(unit)) > 0
	case unit.Manager.IsUsers:
		return len(unit.LinkedFrom) > 0
	}
	return unit.HasFile() && Boot.Of(p).IsPulledIn(unit.Name)
}

// InstalledBy returns the settings with which enabling the unit has others start it.
func InstalledBy(unit *machine.Unit) []machine.Setting {
	return slices.Concat(unit.List("Install", "WantedBy"), unit.List("Install", "RequiredBy"),
		unit.List("Install", "UpheldBy"))
}

// ServiceType returns the Type= in effect, or else the one that systemd assumes.
func ServiceType(unit *machine.Unit) string {
	for _, setting := range slices.Backward(unit.Settings) {
		if setting.Section == "Service" && setting.Key == "Type" && setting.Value != "" {
			return setting.Value
		}
	}
	switch {
	case unit.Last("Service", "BusName").Value != "":
		return "dbus"
	case unit.Defined && unit.Quadlet == nil && len(unit.List("Service", "ExecStart")) == 0:
		return "oneshot"
	}
	return "simple"
}

// HasSetting reports whether the unit's own section has a key with one of the prefixes, and no empty one after it.
func HasSetting(unit *machine.Unit, prefixes ...string) (has bool) {
	for _, s := range unit.Settings {
		hasPrefix := func(prefix string) bool { return strings.HasPrefix(s.Key, prefix) }
		if s.Section == unit.Name.Type().Section() && slices.ContainsFunc(prefixes, hasPrefix) {
			has = s.Value != ""
		}
	}
	return has
}
