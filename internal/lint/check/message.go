package check

import (
	"strconv"

	"github.com/fcos-prep/fcos-prep/internal/model/machine"
	"github.com/fcos-prep/fcos-prep/internal/syntax/yamldoc"
)

// Quoted returns a user's text in quotes, shortened to fit into a message.
func Quoted(text string) string { return strconv.Quote(yamldoc.Abbreviate(text)) }

// FileName returns the name under which the user knows a unit: for a Quadlet, the name of its file.
func FileName(unit *machine.Unit) string {
	if unit.Quadlet != nil {
		return unit.Quadlet.File
	}
	return string(unit.Name)
}

// SpecOr chooses a text by the kind of input, for a fault whose cure differs. A spec can use bind_mounts, for example,
// where the author of an Ignition file or a MachineConfig has to write a unit.
//
// A hint that differs only in spelling needs no SpecOr. Write it for a spec, and pipeline/finishedhints.go turns
// home_dir into homeDir, and "add allow: [code]" into "pass --allow code".
func (p *Pass) SpecOr(inSpec, inIgnition string) string {
	if p.Config.IsFinished {
		return inIgnition
	}
	return inSpec
}

// InSpec returns a part of a hint that holds only for a spec, and "" for an Ignition file or a MachineConfig.
func (p *Pass) InSpec(text string) string { return p.SpecOr(text, "") }
