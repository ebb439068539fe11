package host

import (
	"errors"
	"fmt"
	"io/fs"
	"strings"

	"github.com/fcos-prep/fcos-prep/internal/config/secret"
	"github.com/fcos-prep/fcos-prep/internal/input/spec"
	"github.com/fcos-prep/fcos-prep/internal/model/machine"
	"github.com/fcos-prep/fcos-prep/internal/syntax/yamldoc"
	"github.com/fcos-prep/fcos-prep/pkg/users"
)

// Scope is how much of a config is verified.
type Scope uint8

// The scopes.
const (
	// OwnSections are bind_mounts, gpus and accounts, which is what apply covers.
	OwnSections Scope = iota
	// WholeConfig has Butane's sections too, and takes the config for all that the node has.
	WholeConfig
	// WholeConfigAndDevices also wants a device for each entry of gpus.
	WholeConfigAndDevices
)

// Verify compares the node with what is wanted.
func Verify(node Observer, wanted Wanted, scope Scope) ([]Check, error) {
	table, err := readMountTable(node)
	if err != nil {
		return nil, err
	}
	v := verifier{Wanted: wanted, node: node}
	v.accounts(wanted.Plan)
	for _, user := range wanted.Plan.Accounts.Rootless {
		v.home(user)
	}
	files := wanted.accepted(node)
	for _, file := range files {
		v.file(file)
	}
	for _, mount := range wanted.Plan.Mounts {
		if !isIdleRelay(mount, table) {
			v.mount(locate(node, mount, table), wanted.Plan)
			v.surroundings(mount, table)
		}
	}
	v.gpus(wanted.Plan.GPUs, scope)
	isWhole := scope != OwnSections
	if isWhole {
		v.generatedUnits(files)
		v.handWritten(table)
	}
	v.dropped(files, isWhole && !wanted.Whole.Config.Partial && !wanted.Plan.System.ManagedByOperator)
	return v.checks, nil
}

type verifier struct {
	Wanted
	node   Observer
	checks []Check
}

// subject is the thing that a run of checks is about.
type subject struct {
	*verifier
	name string
	at   *yamldoc.Node
	// excuse says why a healthy node may differ here, if it may.
	excuse string
}

func (v *verifier) about(name string, at *yamldoc.Node) subject {
	return subject{verifier: v, name: name, at: at}
}

func (s subject) excusedIf(applies bool, excuse string) subject {
	if applies && s.excuse == "" {
		s.excuse = excuse
	}
	return s
}

func (s subject) add(status Status, aspect Aspect, expected, found string) {
	if status == Differs && s.excuse != "" {
		status, found = Unchecked, found+", but "+s.excuse
	}
	s.checks = append(s.checks,
		Check{s.at.Pos(), status, secret.Scrub(s.name), aspect, secret.Scrub(expected), secret.Scrub(found)})
}

// holds records a check whose two sides need not, or must not, be shown.
func (s subject) holds(holds bool, aspect Aspect, expected, otherwise string) {
	if holds {
		otherwise = expected
	}
	s.equal(aspect, expected, otherwise)
}

// equal records a check, and reports whether it holds.
func (s subject) equal(aspect Aspect, expected, found string) bool {
	status := Differs
	if expected == found {
		status = OK
	}
	s.add(status, aspect, expected, found)
	return status == OK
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
	info, err := s.node.Stat(path)
	s.ownershipOf(info, err, user, group, mode)
}

func (s subject) ownershipOf(info FileInfo, err error, user, group string, mode *spec.Mode) {
	var expected, found []string
	compare := func(what, want, have string) {
		expected, found = append(expected, what+" "+want), append(found, what+" "+have)
	}
	if user != "" {
		compare("owner", user, s.nameIfSame(machine.Passwd, user, info.UID))
	}
	if group != "" {
		compare("group", group, s.nameIfSame(machine.Group, group, info.GID))
	}
	if mode != nil {
		compare("mode", mode.String(), info.Mode.String())
	}
	if pathErr := new(fs.PathError); errors.As(err, &pathErr) {
		err = pathErr.Err // the subject is the path
	}
	if err != nil {
		s.failed(aspectOwnership, strings.Join(expected, ", "), err)
		return
	}
	s.equal(aspectOwnership, strings.Join(expected, ", "), strings.Join(found, ", "))
}

// selinuxEnforce exists wherever SELinux is on.
const selinuxEnforce = "/sys/fs/selinux/enforce"

// label compares the type of a file's SELinux context with that of a wanted one.
func (s subject) label(path, wanted string) {
	typeOf := func(context string) string { return append(strings.Split(context, ":"), "", "none")[2] }
	if exists(s.node, selinuxEnforce) {
		s.equal(aspectLabel, typeOf(wanted), typeOf(s.node.Label(path)))
	} else {
		s.add(Unchecked, aspectLabel, typeOf(wanted), "SELinux is off")
	}
}

// nameIfSame returns want if it stands for the id, and otherwise the id with its own name.
func (v *verifier) nameIfSame(database machine.Database, want string, id users.ID) string {
	number := id.String()
	if _, wantID, known := v.lookUp(database, want); want == number || known && wantID == id {
		return want
	}
	if name, _, known := v.lookUp(database, number); known {
		return fmt.Sprintf("%s (%s)", name, number)
	}
	return number
}

func (v *verifier) lookUp(database machine.Database, key string) (string, users.ID, bool) {
	name, id, err := database.ParseLine(v.node.LookUp(database, key))
	return name, id, err == nil
}
