//go:build unix

package atomicfile

import (
	"errors"
	"io/fs"
	"path/filepath"
	"syscall"

	"github.com/google/renameio/v2"
	"golang.org/x/sys/unix"
)

func replace(name string, data []byte, existing fs.FileInfo) (err error) {
	mode := fs.FileMode(0o644)
	if existing != nil {
		mode = 0o600 // until it has the old file's owner and ACL
	}
	pending, err := renameio.NewPendingFile(name, renameio.WithTempDir(filepath.Dir(name)),
		renameio.WithPermissions(mode))
	if err == nil {
		defer func() { _ = pending.Cleanup() }()
		err = fill(pending, name, data, existing)
	}
	if existing != nil &&
		(errors.Is(err, fs.ErrPermission) || errors.Is(err, unix.EBUSY) || errors.Is(err, unix.EROFS)) {
		return errIrreplaceable
	}
	return err
}

func fill(pending *renameio.PendingFile, name string, data []byte, existing fs.FileInfo) error {
	if existing != nil {
		owner := existing.Sys().(*syscall.Stat_t)
		err := pending.Chown(int(owner.Uid), int(owner.Gid))
		if err := errors.Join(err, copyACL(name, pending.Name()), pending.Chmod(existing.Mode())); err != nil {
			return err
		}
	}
	if _, err := pending.Write(data); err != nil {
		return err
	}
	return pending.CloseAtomicallyReplace()
}

// copyACL gives to the ACL that from has, or takes away the one that it inherited.
func copyACL(from, to string) error {
	const attribute = "system.posix_acl_access"
	acl := make([]byte, 1<<16)
	if size, err := unix.Getxattr(from, attribute, acl); err == nil {
		return unix.Setxattr(to, attribute, acl[:size], 0)
	}
	_ = unix.Removexattr(to, attribute) // it fails where there is none
	return nil
}
