package identity

import (
	"path"
	"slices"
	"strings"

	"github.com/fcos-prep/fcos-prep/internal/config/ignition"
	"github.com/fcos-prep/fcos-prep/internal/syntax/systemd"
)

const keyfileDirectory = "/etc/NetworkManager/system-connections"

// networkManagerAddresses returns the addresses of the profiles that come up by themselves on an external interface.
func networkManagerAddresses(config *ignition.Config) (claims []Claim) {
	var profiles []settings
	// hasPort has each bridge or bond that an external interface joins. The port's profile names it by its interface,
	// its id or its UUID.
	hasPort := map[string]bool{}
	for i := range config.Entries {
		entry := &config.Entries[i]
		directory, name := path.Split(entry.Path)
		if directory != keyfileDirectory+"/" || strings.HasPrefix(name, ".") {
			continue
		}
		profile := settingsOf(entry, systemd.Keyfile)
		profiles = append(profiles, profile)
		if !isInternalKind(profile.value("connection", "type")) {
			hasPort[profile.value("connection", "controller")] = true
			hasPort[profile.value("connection", "master")] = true
		}
	}
	delete(hasPort, "")
	for _, profile := range profiles {
		name := profile.value("connection", "interface-name")
		isController := hasPort[name] || hasPort[profile.value("connection", "id")] ||
			hasPort[profile.value("connection", "uuid")]
		isInternal := name == "lo" || (isInternalKind(profile.value("connection", "type")) && !isController)
		if !isInternal && !systemd.IsFalse(profile.value("connection", "autoconnect")) {
			claims = append(claims, profileAddresses(profile, "ipv4")...)
			claims = append(claims, profileAddresses(profile, "ipv6")...)
		}
	}
	return claims
}

// profileAddresses reads lines such as address1=192.0.2.11/24,192.0.2.1 (nm-settings-keyfile(5)).
func profileAddresses(profile settings, section string) (claims []Claim) {
	// With the method "shared", the address belongs to a network that the node itself serves, behind NAT.
	if !slices.Contains([]string{"", "manual", "auto", "dhcp"}, profile.value(section, "method")) {
		return nil
	}
	for _, line := range profile {
		key := strings.TrimRight(line.Key, "0123456789")
		if line.Section != section || (key != "address" && key != "addresses") {
			continue
		}
		address, _, _ := strings.Cut(strings.ReplaceAll(line.Value, ";", ","), ",")
		if claim, isClaim := addressClaim(strings.TrimSpace(address), line.at); isClaim {
			claims = append(claims, claim)
		}
	}
	return claims
}
