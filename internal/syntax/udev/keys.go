package udev

// Use says which operators a key takes.
type Use uint8

// The uses of a key.
const (
	Unknown Use = iota
	MatchOnly
	AssignOnly
	MatchOrAssign
)

var keys = []struct {
	name           string
	use            Use
	needsAttribute bool
}{
	{"ACTION", MatchOnly, false},
	{"DEVPATH", MatchOnly, false},
	{"KERNEL", MatchOnly, false},
	{"KERNELS", MatchOnly, false},
	{"SUBSYSTEM", MatchOnly, false},
	{"SUBSYSTEMS", MatchOnly, false},
	{"DRIVER", MatchOnly, false},
	{"DRIVERS", MatchOnly, false},
	{"ATTRS", MatchOnly, true},
	{"TAGS", MatchOnly, false},
	{"CONST", MatchOnly, true},
	{"TEST", MatchOnly, false},
	{"RESULT", MatchOnly, false},
	{"NAME", MatchOrAssign, false},
	{"SYMLINK", MatchOrAssign, false},
	{"ATTR", MatchOrAssign, true},
	{"SYSCTL", MatchOrAssign, true},
	{"ENV", MatchOrAssign, true},
	{"TAG", MatchOrAssign, false},
	{"PROGRAM", MatchOrAssign, false},
	{"IMPORT", MatchOrAssign, true},
	{"OWNER", AssignOnly, false},
	{"GROUP", AssignOnly, false},
	{"MODE", AssignOnly, false},
	{"SECLABEL", AssignOnly, true},
	{"RUN", AssignOnly, false},
	{"OPTIONS", AssignOnly, false},
	{"LABEL", AssignOnly, false},
	{"GOTO", AssignOnly, false},
}

// Keys returns the name of every key.
func Keys() []string {
	names := make([]string, len(keys))
	for i, key := range keys {
		names[i] = key.name
	}
	return names
}

// Describe returns how a key is used, and whether it needs an {attribute}.
func Describe(name string) (use Use, needsAttribute bool) {
	for _, key := range keys {
		if key.name == name {
			return key.use, key.needsAttribute
		}
	}
	return Unknown, false
}
