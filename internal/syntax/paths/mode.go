package paths

import "strconv"

// IsPrivateMode reports whether others cannot read a file with that mode.
// A mode that is no number, such as a variable, may turn out so.
func IsPrivateMode(mode string) bool {
	bits, err := strconv.ParseUint(mode, 0, 32)
	return mode != "" && (err != nil || bits&0o004 == 0)
}
