package host

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"syscall"

	"github.com/fcos-prep/fcos-prep/internal/input/spec"
	"github.com/fcos-prep/fcos-prep/internal/model/machine"
	"github.com/fcos-prep/fcos-prep/internal/syntax/yamldoc"
	"github.com/fcos-prep/fcos-prep/pkg/users"
)

// Identify reads the node's os-release.
func Identify() (Identity, error) {
	text, err := os.ReadFile("/etc/os-release")
	if errors.Is(err, fs.ErrNotExist) {
		text, _ = os.ReadFile("/usr/lib/os-release")
	}
	return ParseOSRelease(string(text)), nil
}

// Verify compares the node with what is wanted. It changes nothing.
func Verify(wanted Wanted) ([]Check, error) {
	table, err := readMountTable()
	if err != nil {
		return nil, err
	}
	var v verifier
	v.accounts(wanted.Plan)
	for _, file := range generatedFiles(wanted.Generated) {
		v.file(file)
	}
	for _, mount := range wanted.Plan.Mounts {
		v.mount(locate(mount, table), wanted.Plan)
	}
	v.gpus(wanted.Plan.GPUs)
	return v.checks, nil
}

type verifier struct {
	checks []Check
}

// subject is the thing that a run of checks is about.
type subject struct {
	*verifier
	name string
	at   *yamldoc.Node
}

func (v *verifier) about(name string, at *yamldoc.Node) subject { return subject{v, name, at} }

func (s subject) add(status Status, aspect Aspect, expected, found string) {
	s.checks = append(s.checks, Check{s.at.Pos(), status, s.name, aspect, expected, found})
}

// expect records a check, and returns holds.
func (s subject) expect(aspect Aspect, holds bool, expected, found string) bool {
	status := Differs
	if holds {
		status = OK
	}
	s.add(status, aspect, expected, found)
	return holds
}

func (s subject) equal(aspect Aspect, expected, found string) bool {
	return s.expect(aspect, expected == found, expected, found)
}

// failed records that looking went wrong. Only a lack of privilege leaves the answer open.
func (s subject) failed(aspect Aspect, expected string, err error) {
	switch {
	case errors.Is(err, fs.ErrPermission):
		s.add(Unchecked, aspect, expected, "it takes root to look")
	case errors.Is(err, fs.ErrNotExist):
		s.add(Differs, aspect, expected, "missing")
	default:
		s.add(Differs, aspect, expected, err.Error())
	}
}

// ownership compares what is named of a file's owner, group and mode.
func (s subject) ownership(path, user, group string, mode *spec.Mode) {
	var expected, found []string
	var stat syscall.Stat_t
	err := syscall.Stat(path, &stat)
	if user != "" {
		expected, found = append(expected, "owner "+user), append(found, "owner "+nameIfSame(machine.Passwd, user, stat.Uid))
	}
	if group != "" {
		expected, found = append(expected, "group "+group), append(found, "group "+nameIfSame(machine.Group, group, stat.Gid))
	}
	if mode != nil {
		expected, found = append(expected, "mode "+mode.String()), append(found, "mode "+spec.Mode(stat.Mode&0o7777).String())
	}
	if err != nil {
		s.failed(aspectOwnership, strings.Join(expected, ", "), err)
		return
	}
	s.equal(aspectOwnership, strings.Join(expected, ", "), strings.Join(found, ", "))
}

// nameIfSame returns want if it stands for the id, and otherwise the id with its own name.
func nameIfSame(database machine.Database, want string, id uint32) string {
	number := strconv.FormatUint(uint64(id), 10)
	if _, wantID, known := lookUp(database, want); want == number || known && wantID == users.ID(id) {
		return want
	}
	if name, _, known := lookUp(database, number); known {
		return fmt.Sprintf("%s (%s)", name, number)
	}
	return number
}

// lookUp asks NSS, which a static program cannot do by itself.
func lookUp(database machine.Database, key string) (string, users.ID, bool) {
	line, err := exec.Command("getent", "--", string(database), key).Output()
	if err != nil {
		return "", 0, false
	}
	name, id, err := database.ParseLine(strings.TrimSuffix(string(line), "\n"))
	return name, id, err == nil
}
