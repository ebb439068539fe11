// Package paths relates clean, absolute paths on the node to each other.
package paths

import (
	"iter"
	"path"
	"strings"
)

// Kind is what is at a path.
type Kind string

// The kinds.
const (
	File      Kind = "file"
	Directory Kind = "directory"
	Link      Kind = "link"
)

// IsPlausible reports whether a word is an absolute path that the kernel would take (PATH_MAX).
func IsPlausible(word string) bool { return path.IsAbs(word) && len(word) < 4096 }

// Within reports whether p is directory or lies below it.
func Within(p, directory string) bool {
	return p == directory || Below(p, directory)
}

// Below reports whether p lies strictly below directory.
func Below(p, directory string) bool {
	if directory == "/" {
		return p != "/"
	}
	return len(p) > len(directory) && p[len(directory)] == '/' && strings.HasPrefix(p, directory)
}

// WithinAny reports whether p is within one of the directories.
func WithinAny(p string, directories ...string) bool {
	for _, directory := range directories {
		if Within(p, directory) {
			return true
		}
	}
	return false
}

// Upward yields p and then each of its ancestors, ending with "/". The empty path has none.
func Upward(p string) iter.Seq[string] {
	return func(yield func(string) bool) {
		for current := p; current != "" && yield(current) && current != "/"; {
			current = Parent(current)
		}
	}
}

// Parent returns the directory that holds p. The parent of "/" is "/".
func Parent(p string) string {
	if i := strings.LastIndexByte(p, '/'); i > 0 {
		return p[:i]
	}
	return "/"
}

// Rebase returns the path that is to `to` as p is to `from`. p must be within from.
func Rebase(p, from, to string) string {
	return path.Join(to, strings.TrimPrefix(p, from))
}

// The kernel gives up after this many symlinks (path_resolution(7)).
const maxSymlinks = 40

// Resolve replaces the first symlink of a path and starts again, as the kernel does. A loop ends at the kernel's limit.
func Resolve(p string, readlink func(string) (string, bool)) string {
	for range maxSymlinks {
		followed := false
		for end := 1; end <= len(p) && !followed; end++ {
			if end < len(p) && p[end] != '/' {
				continue
			}
			var target string
			if target, followed = readlink(p[:end]); followed {
				if !path.IsAbs(target) {
					target = Parent(p[:end]) + "/" + target
				}
				p = path.Clean(target + p[end:])
			}
		}
		if !followed {
			break
		}
	}
	return p
}

// Closest returns the value of the deepest path in byPath that p is within.
func Closest[T any](byPath map[string]T, p string) (T, bool) {
	for ancestor := range Upward(p) {
		if value, ok := byPath[ancestor]; ok {
			return value, true
		}
	}
	var none T
	return none, false
}
