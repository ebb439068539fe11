//go:build unix

package load

import (
	"errors"
	"os"
	"path/filepath"
	"testing"
)

// linkedFolders makes a working directory in which top/current leads to envs/prod, and returns its real path.
func linkedFolders(t *testing.T) string {
	t.Helper()
	root, err := filepath.EvalSymlinks(t.TempDir())
	t.Chdir(root)
	if err := errors.Join(err, os.MkdirAll("envs/prod", 0o755), os.MkdirAll("top/plain", 0o755),
		os.Symlink("../envs/prod", "top/current"), os.Symlink("current/../new", "top/dangling"),
		os.Symlink("loop", "top/loop")); err != nil {
		t.Fatal(err)
	}
	return root
}

func TestCleanResolvesOnlyALinkThatIsLeftByItsParent(t *testing.T) {
	linkedFolders(t)
	for name, want := range map[string]string{
		"top/current/../a":         "envs/a",
		"top/current/./../../a":    "a",
		"top/current/a":            "top/current/a",
		"top/plain/../a":           "top/a",
		"top/plain/../current/a":   "top/current/a",
		"top/current/missing/../a": "top/current/a",
		"../a..b":                  "../a..b",
	} {
		if got := Clean(name); got != want {
			t.Errorf("Clean(%q) = %q, want %q", name, got, want)
		}
	}
}

func TestRealPathIsWhereAFileWouldBeCreated(t *testing.T) {
	root := linkedFolders(t)
	for name, want := range map[string]string{
		"top/current":          "envs/prod",
		"top/current/../new":   "envs/new",
		"top/current/new/file": "envs/prod/new/file",
		"top/dangling":         "envs/new",
		"top/dangling/file":    "envs/new/file",
		"top/loop":             "top/loop",
	} {
		if got := RealPath(name); got != filepath.Join(root, want) {
			t.Errorf("RealPath(%q) = %q, want %q", name, got, want)
		}
	}
	t.Chdir(filepath.Join(root, "top/current"))
	if got := RealPath("../new"); got != filepath.Join(root, "envs/new") {
		t.Errorf("in a symlinked working directory, ../new is %q", got)
	}
}
