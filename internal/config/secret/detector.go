package secret

import (
	"bytes"
	"slices"

	"github.com/fcos-prep/fcos-prep/internal/syntax/yamldoc"
)

// Detector tells which outputs hold a secret. It remembers the long texts that hold none, as the nodes of a fleet
// share most of theirs. It serves one goroutine, and the zero value is ready to use.
type Detector struct {
	clean map[[2]string]bool
	size  int
}

// HoldsSecret reports whether an output does: an Ignition config, a Butane config or Kubernetes objects.
// Its comments count too.
func (d *Detector) HoldsSecret(output []byte) bool {
	roots := rootsOf(output)
	if d.TreesHoldSecret(roots...) {
		return true
	}
	hasSecretComment := func(root *yamldoc.Node) bool {
		return slices.ContainsFunc(root.AllComments(), new(Set).FindsIn)
	}
	isJSON := bytes.HasPrefix(output, []byte("{"))
	return !isJSON && slices.ContainsFunc(roots, hasSecretComment)
}

// TreesHoldSecret is HoldsSecret for the values of parsed configs, or of parts of one.
func (d *Detector) TreesHoldSecret(roots ...*yamldoc.Node) bool {
	var secrets Set
	secrets.read(d, roots...)
	return !secrets.IsEmpty()
}

// unlessKnownClean calls read, unless that has found nothing in the same text of the same file before.
func (d *Detector) unlessKnownClean(file, text string, read func() (found bool)) {
	const shortest, mostBytes = 32, 4 << 20
	key := [2]string{file, text}
	if len(text) < shortest {
		read()
		return
	}
	if d.clean[key] || read() {
		return
	}
	d.size += len(text)
	if d.clean == nil || d.size > mostBytes {
		d.clean = map[[2]string]bool{}
		d.size = len(text)
	}
	d.clean[key] = true
}
