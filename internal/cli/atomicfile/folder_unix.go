//go:build unix

package atomicfile

import (
	"errors"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/sys/unix"
)

// Every writer holds a flock(2) on the folder while it may have a temporary file there. The kernel drops the lock
// when its process dies, so whoever gets an exclusive one knows that each temporary file is a killed writer's.
// In a folder that cannot be locked or listed, files are written all the same.

// HoldFolder keeps other holders out of a folder until release is called. If one is there already, it calls waiting
// and waits. It removes what killed writers have left of the files whose names end in suffix.
func HoldFolder(directory, suffix string, waiting func()) (release func()) {
	folder, err := os.Open(directory)
	if err != nil {
		return func() {}
	}
	err = lock(folder, unix.LOCK_EX|unix.LOCK_NB)
	if errors.Is(err, unix.EWOULDBLOCK) {
		waiting()
		err = lock(folder, unix.LOCK_EX)
	}
	if err == nil {
		removeLeftovers(folder, func(target string) bool { return strings.HasSuffix(target, suffix) })
	}
	return func() { _ = folder.Close() }
}

// ShareFolder is for writing one file, and never waits. It removes what killed writers have left of that file,
// unless someone else is writing to the folder.
func ShareFolder(name string) (release func()) {
	target, err := Target(name)
	if err != nil || isDescriptor(target) {
		return func() {}
	}
	folder, err := os.Open(filepath.Dir(target))
	if err != nil {
		return func() {}
	}
	if lock(folder, unix.LOCK_EX|unix.LOCK_NB) == nil {
		removeLeftovers(folder, func(other string) bool { return other == filepath.Base(target) })
	}
	_ = lock(folder, unix.LOCK_SH|unix.LOCK_NB)
	return func() { _ = folder.Close() }
}

func lock(folder *os.File, how int) error {
	for {
		if err := unix.Flock(int(folder.Fd()), how); !errors.Is(err, unix.EINTR) {
			return err
		}
	}
}

// removeLeftovers knows renameio's temporary files by their names: a dot, the target's name and a random int64.
func removeLeftovers(folder *os.File, isOurs func(target string) bool) {
	const fewestDigits, mostDigits = 15, 19
	names, _ := folder.Readdirnames(0)
	for _, name := range names {
		rest, isHidden := strings.CutPrefix(name, ".")
		trailingDigits := len(rest) - len(strings.TrimRight(rest, "0123456789"))
		for digits := fewestDigits; isHidden && digits <= min(trailingDigits, mostDigits); digits++ {
			if isOurs(rest[:len(rest)-digits]) {
				_ = unix.Unlinkat(int(folder.Fd()), name, 0)
			}
		}
	}
}
