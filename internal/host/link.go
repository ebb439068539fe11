package host

import (
	"io/fs"
	"path"
	"slices"

	"github.com/fcos-prep/fcos-prep/internal/syntax/paths"
)

// These only look, to say what is wrong before anything is changed. What acts guards itself against a later swap.

// isBelowUsers reports whether someone but root can write to a directory above a resolved path.
func isBelowUsers(node Observer, place string) bool {
	return slices.ContainsFunc(slices.Collect(paths.Upward(paths.Parent(place))), func(directory string) bool {
		info, err := node.Lstat(directory)
		return err == nil && info.Type.IsDir() && (info.UID != 0 || info.Mode&0o022 != 0)
	})
}

// follow returns where a path leads on the node, and the first link on the way that a user could have placed.
func follow(node Observer, p string) (place, usersLink string) {
	place = paths.Resolve(p, func(link string) (string, bool) {
		info, err := node.Lstat(link)
		if err != nil || info.Type != fs.ModeSymlink || usersLink != "" {
			return "", false
		}
		if info.UID != 0 || isBelowUsers(node, link) {
			usersLink = link
			return "", false
		}
		target, err := node.Readlink(link)
		return target, err == nil
	})
	return path.Clean(place), usersLink
}

func isExposed(node Observer, p string) bool {
	place, _ := follow(node, p)
	// systemd's daemons own their directories there, such as the one that /etc/resolv.conf leads to.
	return isBelowUsers(node, place) && !paths.Below(place, "/run/systemd")
}
