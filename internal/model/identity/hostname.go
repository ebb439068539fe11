package identity

import (
	"slices"
	"strings"

	"github.com/fcos-prep/fcos-prep/internal/config/ignition"
)

// hostName returns the name that counts. As hostname(5) has it, systemd.hostname= beats /etc/hostname, and that file
// beats a name that comes with the network.
func hostName(config *ignition.Config, arguments []argument) (name Claim, hasName bool) {
	var forced, transient []Claim
	for _, given := range slices.Backward(arguments) {
		switch inIP := given.staticIP().hostName; {
		case given.name == "systemd.hostname":
			forced = append(forced, Claim{Text: given.value, At: given.at})
		case given.name == "hostname":
			transient = append(transient, Claim{Text: given.value, At: given.at})
		case inIP != "":
			transient = append(transient, Claim{Text: inIP, At: given.at})
		}
	}
	names := slices.Concat(forced, namesInFile(config), transient)
	if len(names) == 0 {
		return Claim{}, false
	}
	return names[0], isOwnName(names[0].Key())
}

// namesInFile returns the lines of /etc/hostname that are no comments.
func namesInFile(config *ignition.Config) (names []Claim) {
	index := slices.IndexFunc(config.Entries, func(entry ignition.Entry) bool { return entry.Path == "/etc/hostname" })
	if index < 0 {
		return nil
	}
	for _, text := range config.Entries[index].Texts() {
		for i, line := range strings.Split(text.Data, "\n") {
			if line = strings.TrimSpace(line); line != "" && line[0] != '#' {
				names = append(names, Claim{Text: line, At: text.At.LinePos(i + 1)})
			}
		}
	}
	return names
}

// isOwnName reports whether a name in lower case is meant for one machine. localhost is not. Nor is a name with a
// character that no host name has: that is a placeholder, or a pattern with ? that systemd fills in for each machine.
func isOwnName(name string) bool {
	firstLabel, _, _ := strings.Cut(name, ".")
	isPlain := strings.Trim(name, "abcdefghijklmnopqrstuvwxyz0123456789-.") == ""
	// An address has the same Key as a name of digits and dots would.
	hasLetter := strings.Trim(name, "0123456789.") != ""
	return isPlain && hasLetter && firstLabel != "localhost"
}
