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
