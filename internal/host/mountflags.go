package host

import (
	"slices"
	"strings"

	"github.com/fcos-prep/fcos-prep/internal/emit"
	"github.com/fcos-prep/fcos-prep/internal/input/spec"
)

// flagSet has one word for each of spec.Restrictions, whether it is set or lifted.
type flagSet [7]spec.Option

// strictTime is what a mount has without noatime and relatime. A spec cannot ask for it.
const strictTime spec.Option = "strictatime"

func flagsOf(m *mounted) (flags flagSet) {
	for i, restriction := range spec.Restrictions() {
		switch {
		case m.hasFlag(string(restriction)):
			flags[i] = restriction
		case restriction == spec.NoAccessTime && !m.hasFlag(string(spec.RelativeTime)):
			flags[i] = strictTime
		default:
			flags[i] = restriction.Lifted()
		}
	}
	return flags
}

// with returns the flags with the named ones in their places.
func (f flagSet) with(named []spec.Option) flagSet {
	for _, flag := range named {
		f[slices.Index(spec.Restrictions(), flag.Restriction())] = flag
	}
	return f
}

// String has the flags about rights, and those of the others that are set.
func (f flagSet) String() string {
	var words []string
	for _, flag := range f {
		if flag.IsAboutRights() || flag == flag.Restriction() {
			words = append(words, string(flag))
		}
	}
	return strings.Join(words, ",")
}

// replacing returns the words with which a remount turns other flags into these.
func (f flagSet) replacing(other flagSet) string {
	words := f.String()
	for i, flag := range f {
		if flag != other[i] && !flag.IsAboutRights() && flag != flag.Restriction() {
			words += "," + emit.ForRemount([]spec.Option{flag})
		}
	}
	return words
}

func (s subject) flags(wanted flagSet, found *mounted) {
	have := flagsOf(found).String()
	if have == wanted.String() && flagsOf(found) != wanted {
		have += ", with other access times"
	}
	s.equal(aspectFlags, wanted.String(), have)
}

func (l liveMount) wantedFlags() flagSet {
	wanted, have := flagsOf(l.origin), flagsOf(l.bound)
	// Unless relatime is named, it and strictatime are alike: a remount may turn one into the other.
	if i := slices.Index(spec.Restrictions(), spec.NoAccessTime); wanted[i] != spec.NoAccessTime {
		wanted[i] = spec.RelativeTime
		if have[i] == strictTime {
			wanted[i] = strictTime
		}
	}
	return wanted.with(l.Flags)
}
