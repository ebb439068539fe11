package inspect

import (
	"errors"
	"io/fs"
	"strings"

	"github.com/fcos-prep/fcos-prep/internal/input/spec"
	"github.com/fcos-prep/fcos-prep/internal/syntax/yamldoc"
)

// Boolean is an SELinux boolean that should be on.
type Boolean struct {
	Name string
	At   *yamldoc.Node
	// With SELinuxOff or NotInPolicy, the node has no such boolean to turn on.
	SELinuxOff, NotInPolicy bool
	IsOn                    bool
	Err                     error
}

// Differs reports whether the node has the boolean, and it is not on.
func (b Boolean) Differs() bool {
	if b.Err != nil {
		return isDifference(b.Err)
	}
	return !b.SELinuxOff && !b.NotInPolicy && !b.IsOn
}

// Booleans compares the SELinux booleans that the gpus section turns on.
func (in *Inspector) Booleans() (booleans []Boolean) {
	for _, name := range in.wanted.Plan.GPUs.Booleans {
		booleans = append(booleans, in.boolean(name))
	}
	return booleans
}

func (in *Inspector) boolean(name spec.Located[string]) Boolean {
	boolean := Boolean{Name: name.Value, At: name.At}
	if !in.HasSELinux() {
		boolean.SELinuxOff = true
		return boolean
	}
	switch value, err := in.node.ReadFile("/sys/fs/selinux/booleans/" + name.Value); {
	case errors.Is(err, fs.ErrNotExist):
		boolean.NotInPolicy = true
	case err != nil:
		boolean.Err = err
	default:
		// The file has the current value, and then the pending one.
		boolean.IsOn = strings.HasPrefix(value, "1")
	}
	return boolean
}
