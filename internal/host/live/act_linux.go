package live

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/google/renameio/v2"
	"golang.org/x/sys/unix"

	"github.com/fcos-prep/fcos-prep/internal/host"
)

func (n *node) Lock(waiting func()) (unlock func(), err error) {
	if os.Geteuid() != 0 {
		return nil, errors.New("apply needs root; --dry-run and verify do not")
	}
	if _, err := os.Stat("/run/systemd/system"); err != nil {
		return nil, errors.New("apply needs a running systemd: run it on the node itself, not in a container")
	}
	return n.lockIn(host.StateDirectory, waiting)
}

func (n *node) lockIn(directory string, waiting func()) (unlock func(), err error) {
	if err := os.MkdirAll(directory, 0o755); err != nil {
		return nil, err
	}
	if n.lock, err = os.OpenFile(directory+"/lock", os.O_RDWR|os.O_CREATE, 0o600); err != nil {
		return nil, err
	}
	if unix.Flock(int(n.lock.Fd()), unix.LOCK_EX|unix.LOCK_NB) != nil {
		waiting()
		err = unix.Flock(int(n.lock.Fd()), unix.LOCK_EX)
	}
	return func() { _ = n.lock.Close() }, err
}

func (n *node) Do(operation host.Operation) error {
	switch op := operation.(type) {
	case host.Run:
		if err := n.run(op); !op.MayFail {
			return err
		}
	case host.Write:
		directory := filepath.Dir(op.Path)
		if err := os.MkdirAll(directory, 0o755); err != nil {
			return err
		}
		// Made in its own directory, the file gets that directory's SELinux label.
		return renameio.WriteFile(op.Path, []byte(op.Contents), 0o644,
			renameio.WithTempDir(directory), renameio.IgnoreUmask())
	case host.Remove:
		if err := os.Remove(op.Path); !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	case host.RemoveACL:
		return unix.Lremovexattr(op.Path, aclAttribute)
	case host.AwaitInactive:
		for deadline := time.Now().Add(5 * time.Second); n.IsActive(op.Unit) && time.Now().Before(deadline); {
			time.Sleep(50 * time.Millisecond)
		}
	}
	return nil
}

func (n *node) run(op host.Run) error {
	cmd := exec.Command(op.Command[0], op.Command[1:]...)
	cmd.Stdin, cmd.ExtraFiles = strings.NewReader(op.Input), []*os.File{n.lock}
	// The same tools as the boot units find, whatever sudo or the user has set.
	cmd.Env = []string{"PATH=/usr/sbin:/usr/bin", "LC_ALL=C"}
	if op.In != "" {
		directory, err := os.OpenFile(op.In, unix.O_PATH|unix.O_DIRECTORY, 0)
		if err != nil {
			return err
		}
		defer func() { _ = directory.Close() }()
		// The kernel says where what we hold really is, and the child enters that very directory.
		cmd.Dir = fmt.Sprintf("/proc/%d/fd/%d", os.Getpid(), directory.Fd())
		if held, err := os.Readlink(cmd.Dir); err != nil || held != op.In {
			return cmp.Or(err, fmt.Errorf("%s has been replaced by a link", op.In))
		}
	}
	if output, err := cmd.CombinedOutput(); err != nil {
		return errors.New(cmp.Or(strings.Join(strings.Fields(string(output)), " "), err.Error()))
	}
	return nil
}
