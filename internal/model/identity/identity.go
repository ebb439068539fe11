// Package identity reads from a config what tells its node from the others on a network: its static addresses and its
// host name. It leaves out what never leaves the node, such as the address of a loopback interface.
package identity

import (
	"net/netip"
	"slices"
	"strings"

	"github.com/fcos-prep/fcos-prep/internal/config/ignition"
	"github.com/fcos-prep/fcos-prep/internal/finding"
)

// Claim is an address or a host name that a config gives its node.
type Claim struct {
	// Address has the length of its subnet's prefix, or 0 where that is not known. It is not valid in the claim of a
	// host name.
	Address netip.Prefix
	// Text is the address without that length, or the host name, as it is written.
	Text string
	// At is the line that has it.
	At finding.Position
}

// IsAddress reports whether the claim is of an address, and not of a host name.
func (c Claim) IsAddress() bool { return c.Address.IsValid() }

// Key is equal for two claims of one address or one host name, however they are spelt.
func (c Claim) Key() string {
	if c.IsAddress() {
		return c.Address.Addr().String()
	}
	return strings.TrimSuffix(strings.ToLower(c.Text), ".")
}

// Of returns the claims of a config. An address that is set in several places has a claim for each.
func Of(config *ignition.Config) []Claim {
	arguments := kernelArguments(config)
	claims := slices.Concat(networkManagerAddresses(config), networkdAddresses(config), argumentAddresses(arguments))
	if name, hasName := hostName(config, arguments); hasName {
		claims = append(claims, name)
	}
	return claims
}

// addressClaim reads ADDRESS or ADDRESS/LENGTH. A missing length counts as 0: the subnet has other nodes too.
// isClaim is false for a text that is no address, and for an address that has a meaning only on its node or link.
func addressClaim(written string, at finding.Position) (claim Claim, isClaim bool) {
	text, _, hasLength := strings.Cut(written, "/")
	if !hasLength {
		written += "/0"
	}
	prefix, err := netip.ParsePrefix(written)
	// A private address is a global unicast address too. Loopback, link-local and unspecified ones are not.
	return Claim{Address: prefix, Text: text, At: at}, err == nil && prefix.Addr().IsGlobalUnicast()
}

// reusable has the ranges, beyond the private ones, that any number of networks may use (RFC 6890, RFC 9637).
var reusable = []string{
	"100.64.0.0/10", "192.0.0.0/24", "192.0.2.0/24", "198.18.0.0/15", "198.51.100.0/24", "203.0.113.0/24",
	"240.0.0.0/4", "2001:2::/48", "2001:db8::/32", "3fff::/20", "fec0::/10",
}

// IsPublic reports whether the claim is of an address that only one network in the world may use.
func (c Claim) IsPublic() bool {
	address := c.Address.Addr()
	isInside := func(prefix string) bool { return netip.MustParsePrefix(prefix).Contains(address) }
	return c.IsAddress() && !address.IsPrivate() && !slices.ContainsFunc(reusable, isInside)
}
