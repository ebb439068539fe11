package identity

import (
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/fcos-prep/fcos-prep/internal/config/ignition"
	"github.com/fcos-prep/fcos-prep/internal/syntax/systemd"
)

const networkdDirectory = "/etc/systemd/network/"

// networkdAddresses returns the addresses that the .network files give to external interfaces (systemd.network(5)).
func networkdAddresses(config *ignition.Config) (claims []Claim) {
	files := networkdFiles(config)
	if len(files) == 0 {
		return nil
	}
	interfaces := networkdInterfaces{kinds: map[string]string{}, hasPort: map[string]bool{}}
	for _, file := range files {
		interfaces.kinds[file.value("NetDev", "Name")] = file.value("NetDev", "Kind")
	}
	for _, file := range files {
		if bridge := file.value("Network", "Bridge"); bridge != "" && !interfaces.areInternal(file) {
			interfaces.hasPort[bridge] = true
		}
	}
	for _, name := range slices.Sorted(maps.Keys(files)) {
		file := files[name]
		staysDown := slices.Contains([]string{"manual", "down", "always-down"}, file.value("Link", "ActivationPolicy"))
		isUnused := staysDown || systemd.IsTrue(file.value("Link", "Unmanaged"))
		servesOwnNetwork := systemd.IsTrue(file.value("Network", "DHCPServer"))
		if path.Ext(name) == ".network" && !isUnused && !servesOwnNetwork && !interfaces.areInternal(file) {
			claims = append(claims, networkAddresses(file)...)
		}
	}
	return claims
}

// networkdFiles returns the .network and .netdev files by name, each with its drop-ins.
func networkdFiles(config *ignition.Config) map[string]settings {
	var entries []*ignition.Entry
	for i := range config.Entries {
		if strings.HasPrefix(config.Entries[i].Path, networkdDirectory) {
			entries = append(entries, &config.Entries[i])
		}
	}
	// A file sorts before its drop-ins.
	slices.SortFunc(entries, func(a, b *ignition.Entry) int { return strings.Compare(a.Path, b.Path) })
	files := map[string]settings{}
	for _, entry := range entries {
		name, dropin, isDropin := strings.Cut(strings.TrimPrefix(entry.Path, networkdDirectory), ".d/")
		isRead := !strings.Contains(name, "/") && (!isDropin || path.Ext(dropin) == ".conf")
		if isRead && slices.Contains([]string{".network", ".netdev"}, path.Ext(name)) {
			files[name] = append(files[name], settingsOf(entry, systemd.Native)...)
		}
	}
	return files
}

// networkdInterfaces is what the files say about the node's virtual interfaces, by their names.
type networkdInterfaces struct {
	// kinds has the Kind= of each interface that a .netdev file makes.
	kinds map[string]string
	// hasPort holds for each bridge that an external interface joins.
	hasPort map[string]bool
}

// areInternal reports whether a .network file matches only interfaces without a wire to another machine.
func (n networkdInterfaces) areInternal(file settings) bool {
	names := strings.Fields(file.value("Match", "Name"))
	if slices.ContainsFunc(names, func(name string) bool { return n.hasPort[name] }) {
		return false
	}
	matchesInternalKind := slices.ContainsFunc([]string{"Kind", "Type", "Driver"}, func(key string) bool {
		return isInternalKind(file.value("Match", key))
	})
	return matchesInternalKind || (len(names) > 0 && !slices.ContainsFunc(names, n.isExternal))
}

// isExternal reports whether an interface has a wire to another machine. An interface that no .netdev file makes, such
// as a container runtime's bridge, is judged by its name.
func (n networkdInterfaces) isExternal(name string) bool {
	if kind, isDefined := n.kinds[name]; isDefined {
		return !isInternalKind(kind)
	}
	prefixes := []string{"dummy", "br", "virbr", "docker", "podman", "cni", "veth", "ve-", "vz-", "tun", "tap"}
	hasPrefix := func(prefix string) bool { return strings.HasPrefix(name, prefix) }
	return name != "lo" && !slices.ContainsFunc(prefixes, hasPrefix)
}

// networkAddresses reads Address= in [Network] and in each [Address].
func networkAddresses(file settings) (claims []Claim) {
	// hasNarrowScope has the [Address] sections whose address means nothing beyond the node or link.
	hasNarrowScope := map[sectionID]bool{}
	for _, line := range file {
		if line.Section == "Address" && line.Key == "Scope" && line.Value != "global" {
			hasNarrowScope[line.section] = true
		}
	}
	for _, line := range file {
		isInGlobalSection := line.Section == "Network" || (line.Section == "Address" && !hasNarrowScope[line.section])
		if !isInGlobalSection || line.Key != "Address" {
			continue
		}
		if line.Value == "" && line.Section == "Network" {
			claims = nil // an empty value drops the addresses before it
		}
		if claim, isClaim := addressClaim(line.Value, line.at); isClaim {
			claims = append(claims, claim)
		}
	}
	return claims
}
