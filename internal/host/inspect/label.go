package inspect

import (
	"strings"

	"github.com/fcos-prep/fcos-prep/internal/host"
	"github.com/fcos-prep/fcos-prep/internal/syntax/yamldoc"
)

// Label compares the type in a file's SELinux context, such as container_file_t.
type Label struct {
	Path string
	At   *yamldoc.Node
	// Type.Found is "none" for a file without a context, and empty if SELinux is off.
	Type       Value[string]
	SELinuxOff bool
	Excuse     Excuse
}

// NeedsRelabel reports whether the file has another type, and could be given the wanted one. It is false of nil.
func (l *Label) NeedsRelabel() bool {
	return l != nil && !l.SELinuxOff && l.Excuse == 0 && l.Type.Differs()
}

// HasSELinux reports whether SELinux is on, be it enforcing or permissive.
func (in *Inspector) HasSELinux() bool { return host.Exists(in.node, "/sys/fs/selinux/enforce") }

// Label compares a file's context with a wanted one. The position at is only passed on, and may be nil.
func (in *Inspector) Label(path, wantedContext string, at *yamldoc.Node) *Label {
	label := &Label{Path: path, At: at, SELinuxOff: !in.HasSELinux()}
	label.Type.Wanted = typeOfContext(wantedContext)
	if !label.SELinuxOff {
		label.Type.Found = typeOfContext(in.node.Label(path))
	}
	return label
}

// typeOfContext returns the third field of user:role:type:level.
func typeOfContext(context string) string {
	return append(strings.Split(context, ":"), "", "none")[2]
}
