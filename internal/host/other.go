//go:build !linux

package host

// Identify needs Linux.
func Identify() (Identity, error) { return Identity{}, ErrNeedsLinux }

// Verify needs Linux.
func Verify(Wanted) ([]Check, error) { return nil, ErrNeedsLinux }

// Apply needs Linux.
func Apply(Wanted, ApplyOptions) ([]Check, error) { return nil, ErrNeedsLinux }
