package host

import (
	"cmp"
	"slices"

	"github.com/fcos-prep/fcos-prep/internal/model/machine"
)

func (v *verifier) units() {
	for _, unit := range v.Whole.Config.Units {
		if unit.Contents != nil && !unit.Generated && !unit.Masked {
			v.declaredText(unit.Name.File(), *unit.Contents)
		}
		for _, dropin := range unit.Dropins {
			v.declaredText(unit.Name.File()+".d/"+dropin.Name, dropin.Contents)
		}
	}
	for _, unit := range v.Whole.Units {
		if !unit.Generated {
			v.unit(unit)
		}
	}
	for _, unit := range v.Whole.Written() {
		if unit.Quadlet != nil && !unit.Manager.IsUsers {
			v.unit(unit)
		}
	}
}

func (v *verifier) unit(unit *machine.Unit) {
	s := v.about("unit "+string(unit.Name), unit.At).
		excusedIf(v.Whole.MayChangeEnabling(unit.Name) || v.Whole.ChangeTo(unit.Name.File()) == machine.Rewritten,
			byOwnCommand)
	if unit.Masked {
		target, _ := v.node.Readlink(unit.Name.File())
		s.holds(target == masked, aspectEnabled, "masked", "not masked")
		return
	}
	if unit.HasFile() {
		s.nextBoot(v.foreignDropins(unit.Name))
	}
	if unit.Name.IsTemplate() {
		return
	}
	state := v.node.State(unit.Name)
	isNeeded := unit.HasFile() || unit.IsEnabled()
	switch {
	case state.LoadState == "":
		s.add(Unchecked, aspectState, "not failed", "no systemd runs here")
	case state.LoadState != "loaded" && isNeeded:
		s.add(Differs, aspectState, "loaded", state.LoadState)
	case state.LoadState == "loaded":
		if unit.Enabled != nil {
			s.enabling(*unit.Enabled, state.UnitFileState)
		}
		s.excuse = ""
		s.notFailed(state)
	}
}

// generatedUnits goes by the files that the node should have, whose names may have a tag that the spec lacks.
// A unit that is missing has been reported with its file.
func (v *verifier) generatedUnits(files []file) {
	for _, f := range files {
		if f.unit == "" {
			continue
		}
		if state := v.node.State(f.unit); state.LoadState == "loaded" {
			v.about("unit "+string(f.unit), f.at).notFailed(state)
		}
	}
}

// notFailed accepts a unit that has run and ended, or that a condition skips. One that keeps crashing never fails.
func (s subject) notFailed(state UnitState) {
	isCrashing := state.SubState == "auto-restart" && state.Result != "success"
	s.holds(state.ActiveState != "failed" && !isCrashing, aspectState, "not failed",
		state.SubState+" ("+cmp.Or(state.Result, "no result")+")")
}

func (s subject) enabling(wanted bool, state string) {
	if !wanted {
		s.holds(state != "enabled", aspectEnabled, "disabled", state)
		return
	}
	// The others have nothing that enabling could link.
	s.holds(slices.Contains([]string{"enabled", "static", "alias", "indirect", "generated"}, state), aspectEnabled,
		"enabled", cmp.Or(state, "disabled"))
}
