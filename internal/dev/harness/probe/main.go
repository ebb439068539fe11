//go:build linux

// Probe does, inside a booted image, what a shell cannot. It is built without
// cgo, so it sees accounts as Nomad does: through /etc alone.
//
//	probe user NAME         print the uid and gid
//	probe group NAME        print the gid
//	probe open PATH ro|rw   open a device node
//	probe mount PATH        print the id of the mount that a path is on
//	probe lock COMMAND...   run a command while holding the account lock
//	probe deliver CONFIG    write files and enable units as OpenShift's operator does
package main

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/user"
	"syscall"

	"golang.org/x/sys/unix"
)

func main() {
	err := errors.New("usage: probe user|group|open|mount|lock|deliver ARGUMENT")
	if len(os.Args) > 2 {
		err = run(os.Args[1], os.Args[2:])
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func run(verb string, args []string) error {
	switch verb {
	case "user":
		found, err := user.Lookup(args[0])
		if err == nil {
			fmt.Printf("%s:%s\n", found.Uid, found.Gid)
		}
		return err
	case "group":
		found, err := user.LookupGroup(args[0])
		if err == nil {
			fmt.Println(found.Gid)
		}
		return err
	case "open":
		flags := syscall.O_RDONLY
		if args[len(args)-1] == "rw" {
			flags = syscall.O_RDWR
		}
		_, err := syscall.Open(args[0], flags, 0)
		return err
	case "mount":
		var status unix.Statx_t
		err := unix.Statx(unix.AT_FDCWD, args[0], 0, unix.STATX_MNT_ID, &status)
		fmt.Println(status.Mnt_id)
		return err
	case "lock":
		return withAccountLock(args)
	case "deliver":
		return deliver(args[0])
	}
	return fmt.Errorf("unknown verb %q", verb)
}

// withAccountLock takes the lock of lckpwdf(3).
func withAccountLock(command []string) error {
	lock, err := syscall.Open("/etc/.pwd.lock", syscall.O_WRONLY|syscall.O_CREAT|syscall.O_CLOEXEC, 0o600)
	if err != nil {
		return err
	}
	if err := syscall.FcntlFlock(uintptr(lock), syscall.F_SETLKW, &syscall.Flock_t{Type: syscall.F_WRLCK}); err != nil {
		return err
	}
	return execute(command...)
}

func execute(command ...string) error {
	cmd := exec.Command(command[0], command[1:]...)
	cmd.Stdout, cmd.Stderr = os.Stdout, os.Stderr
	return cmd.Run()
}
