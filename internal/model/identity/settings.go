package identity

import (
	"slices"

	"github.com/fcos-prep/fcos-prep/internal/config/ignition"
	"github.com/fcos-prep/fcos-prep/internal/finding"
	"github.com/fcos-prep/fcos-prep/internal/syntax/systemd"
)

// setting is a line of a network's file, with its place in the user's files.
type setting struct {
	systemd.Setting
	at      finding.Position
	section sectionID
}

// sectionID tells apart the sections of a file and of its drop-ins, several of which may have one name.
type sectionID struct {
	path string
	// part is an index into the file's contents and appends. line is where the section starts in that part.
	part, line int
}

// settings are the lines of one file, in order, and then the lines of its drop-ins.
type settings []setting

func settingsOf(entry *ignition.Entry, dialect systemd.Dialect) (all settings) {
	for part, text := range entry.Texts() {
		parsed, _ := dialect.Parse(text.Data)
		for _, line := range parsed {
			section := sectionID{entry.Path, part, line.SectionLine}
			all = append(all, setting{line, text.At.LinePos(line.Line), section})
		}
	}
	return all
}

// value returns the last value of a key, or "".
func (s settings) value(section, key string) string {
	for _, line := range slices.Backward(s) {
		if line.Section == section && line.Key == key {
			return line.Value
		}
	}
	return ""
}

// isInternalKind reports whether a kind of interface has no wire to another machine. NetworkManager and networkd
// name these kinds alike. A bridge is one of them until it gets a port.
func isInternalKind(kind string) bool {
	return slices.Contains([]string{"loopback", "dummy", "bridge", "veth", "tun", "tap", "vrf"}, kind)
}
