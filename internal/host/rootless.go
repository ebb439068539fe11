package host

import (
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strconv"
	"strings"

	"github.com/fcos-prep/fcos-prep/internal/emit"
	"github.com/fcos-prep/fcos-prep/internal/model/machine"
	"github.com/fcos-prep/fcos-prep/internal/plan"
	"github.com/fcos-prep/fcos-prep/internal/syntax/shell"
	"github.com/fcos-prep/fcos-prep/internal/syntax/systemd"
)

// idRange is a line of /etc/subuid or /etc/subgid.
type idRange struct {
	user         string
	first, count uint64
}

func parseRanges(text string) (ranges []idRange) {
	for line := range strings.SplitSeq(text, "\n") {
		fields := append(strings.Split(line, ":"), "", "")
		first, firstErr := strconv.ParseUint(fields[1], 10, 32)
		if count, err := strconv.ParseUint(fields[2], 10, 32); err == nil && firstErr == nil {
			ranges = append(ranges, idRange{fields[0], first, count})
		}
	}
	return ranges
}

func (v *verifier) subordinateIDs(user *plan.Rootless) {
	_, uid, known := v.lookUp(machine.Passwd, user.Name)
	isOwn := func(r idRange) bool { return r.user == user.Name || known && r.user == uid.String() }
	for _, file := range []string{"/etc/subuid", "/etc/subgid"} {
		text, _ := v.node.ReadFile(file) // without it, nobody has any
		all, total, rival := parseRanges(text), uint64(0), ""
		for _, own := range all {
			if !isOwn(own) {
				continue
			}
			total += own.count
			if i := slices.IndexFunc(all, func(other idRange) bool {
				return !isOwn(other) && min(own.count, other.count) > 1 &&
					own.first < other.first+other.count && other.first < own.first+own.count
			}); i >= 0 {
				rival = all[i].user
			}
		}
		s, count := v.about("user "+user.Name, user.At), func(n uint64) string { return fmt.Sprint(n, " in ", file) }
		s.holds(total >= plan.SubordinateIDs, aspectSubIDs, count(plan.SubordinateIDs), count(total))
		if rival != "" {
			s.add(Differs, aspectObstacle, "a range of its own in "+file, "one that overlaps that of "+rival)
		}
	}
}

// present returns those of a rootless user's steps whose paths the node has. The rest are Butane's sections' to make.
func present(node Observer, user *plan.Rootless) []plan.Step {
	return slices.DeleteFunc(user.Steps(), func(step plan.Step) bool {
		info, err := node.Lstat(step.Path)
		return !step.Private && (err != nil && !errors.Is(err, fs.ErrPermission) || info.Type == fs.ModeSymlink)
	})
}

func (v *verifier) home(user *plan.Rootless) {
	for _, step := range present(v.node, user) {
		v.about(step.Path, user.At).step(step)
	}
}

// rootless hands over only what Ignition has left to root.
func (a *applier) rootless() {
	for _, user := range a.clearedAccounts().Accounts.Rootless {
		_, uid, known := a.lookUp(machine.Passwd, user.Name)
		for _, step := range present(a.node, user) {
			_, link := follow(a.node, step.Path)
			switch info, _ := a.node.Lstat(step.Path); {
			case link != "":
				a.take(note("%s is left as it is: %s is a link that a user could have placed", step.Path, link))
			case info.UID != 0 && info.UID != uid:
				a.take(note("%s is left as it is: it is another user's. To go on, run: chown %s %s", step.Path,
					user.Name, shell.Quote(step.Path)))
			default:
				a.decide(repairStep(a.node, step))
			}
		}
		if manager := systemd.UnitName("user@" + uid.String() + ".service"); !known || !a.node.IsActive(manager) {
			a.take(attempt("start the units of "+user.Name, run("loginctl", "enable-linger", "--", user.Name)))
		}
	}
}

// withoutOthersLinger drops the files for lingering that someone else has made, and that do as well.
func withoutOthersLinger(node Observer, files []file) []file {
	return slices.DeleteFunc(files, func(f file) bool {
		return emit.IsLingerFile(f.path) && exists(node, f.path) && !f.isOn(node)
	})
}
