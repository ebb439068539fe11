package inventory

import (
	"github.com/fcos-prep/fcos-prep/internal/finding"
	"github.com/fcos-prep/fcos-prep/internal/syntax/yamldoc"
)

const (
	hostKey     = "host"
	defaultHost = "core@${" + NodeVariable + "}"
)

// checkHost refuses a host key that is no text. If the value has a YAML anchor, the key may only be there to hold it.
// Host refuses that value, so that only the commands which need an address fail.
func checkHost(holder *yamldoc.Node, findings *finding.List) {
	if value := holder.Get(hostKey); isCollection(value) && !value.HasAnchor {
		reportBadHost(value, findings)
	}
}

func isCollection(value *yamldoc.Node) bool { return !value.IsNull() && value.Kind != yamldoc.Scalar }

func reportBadHost(value *yamldoc.Node, findings *finding.List) {
	findings.Add(finding.InvalidValue, value.Pos(), "host is %s, but must be a text", value.Describe()).
		Hint("write HOST or USER@HOST; ssh's options go into ~/.ssh/config")
}

// Host returns the node's address for ssh, with its variables not yet replaced: the node's own host key, or else the
// one at the top of the file, or else the default. It returns nil after a finding.
func (n *Node) Host(findings *finding.List) *yamldoc.Node {
	for _, holder := range []*yamldoc.Node{n.pair.Value, n.Inventory.Document.Root} {
		switch value := holder.Get(hostKey); {
		case isCollection(value):
			reportBadHost(value, findings)
			return nil
		case !value.IsNull():
			return value
		}
	}
	return &yamldoc.Node{Kind: yamldoc.Scalar, Tag: yamldoc.String, Value: defaultHost, Position: n.Pos()}
}
