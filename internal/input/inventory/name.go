package inventory

import (
	"slices"
	"strings"
)

// isHostName follows RFC 1123, and the kernel's limit on the length.
func isHostName(name string) bool {
	const longestName = 64
	return len(name) <= longestName && !slices.ContainsFunc(strings.Split(name, "."), isBadLabel)
}

// isBadLabel reports whether a text cannot stand between the dots of a host name.
func isBadLabel(label string) bool {
	const longestLabel = 63
	const allowed = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-"
	hasBadLength := label == "" || len(label) > longestLabel
	hasDashAtEnd := strings.HasPrefix(label, "-") || strings.HasSuffix(label, "-")
	return hasBadLength || hasDashAtEnd || strings.Trim(label, allowed) != ""
}

// HasValidName reports whether the node's name is a valid host name, which also makes it safe as a file name.
func (n *Node) HasValidName() bool { return isHostName(n.Name) }
