package host

import (
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"

	"github.com/fcos-prep/fcos-prep/internal/input/spec"
	"github.com/fcos-prep/fcos-prep/internal/model/machine"
	"github.com/fcos-prep/fcos-prep/internal/plan"
	"github.com/fcos-prep/fcos-prep/pkg/users"
)

// linesFor returns the lines of an account file that have the name.
func (v *verifier) linesFor(file, name string) ([]string, error) {
	text, err := v.node.ReadFile(file)
	isOthers := func(line string) bool { return !strings.HasPrefix(line, name+":") }
	return slices.DeleteFunc(strings.Split(text, "\n"), isOthers), err
}

func times(count int) string {
	switch count {
	case 0:
		return "missing"
	case 1:
		return "once"
	}
	return fmt.Sprintf("%d times", count)
}

func (v *verifier) accounts(planned *plan.Plan) {
	for _, group := range planned.Accounts.Groups {
		v.about("group "+group.Name, group.At).entry(machine.Group, group.Name, group.GID, true)
	}
	for _, user := range planned.Accounts.Users {
		v.user(user)
	}
	for _, promotion := range planned.Accounts.Promotions {
		id := promotion.ID
		// The node's own vendor file knows best, also where our tables do not.
		vendorFile := planned.System.Accounts.VendorDirectory + "/" + string(promotion.Database)
		if lines, _ := v.linesFor(vendorFile, promotion.Name); len(lines) > 0 {
			if _, vendorID, err := promotion.Database.ParseLine(lines[0]); err == nil {
				id = &vendorID
			}
		}
		s := v.about(promotion.Database.Noun()+" "+promotion.Name, promotion.At)
		s.entry(promotion.Database, promotion.Name, id, promotion.Method == spec.Boot || promotion.ShadowLine != "")
	}
	for _, membership := range planned.Accounts.Memberships {
		v.membership(membership)
	}
	for _, user := range planned.Accounts.Rootless {
		v.subordinateIDs(user)
	}
}

// entry checks that an account is once in its file, and returns that line.
func (s subject) entry(database machine.Database, name string, id *users.ID, needsShadow bool) string {
	in := " in " + database.File()
	lines, err := s.linesFor(database.File(), name)
	if err != nil {
		s.failed(aspectEntry, "once"+in, err)
		return ""
	}
	if !s.equal(aspectEntry, "once"+in, times(len(lines))+in) {
		return ""
	}
	if _, found, err := database.ParseLine(lines[0]); err != nil {
		s.failed(aspectEntry, "a valid line", err)
	} else if id != nil {
		s.equal(aspectEntry, database.IDName()+" "+id.String(), database.IDName()+" "+found.String())
	}

	in = " in /etc/" + database.Shadow()
	switch shadowLines, err := s.linesFor("/etc/"+database.Shadow(), name); {
	case errors.Is(err, fs.ErrNotExist):
	case err != nil:
		s.failed(aspectShadow, "once"+in, err)
	case needsShadow || len(shadowLines) > 0:
		s.equal(aspectShadow, "once"+in, times(len(shadowLines))+in)
	}
	return lines[0]
}

func (v *verifier) user(planned *plan.User) {
	s := v.about("user "+planned.Name, planned.At)
	user, err := users.ParseUser(s.entry(machine.Passwd, planned.Name, planned.UID, true))
	if err != nil {
		return
	}
	if planned.Home != "" {
		expected := planned.Home
		if isSameHome(v.node, user.Home, planned.Home) {
			expected = user.Home
		}
		s.equal(aspectEntry, "home "+expected, "home "+user.Home)
	}
	if planned.Shell != "" {
		s.equal(aspectEntry, "shell "+planned.Shell, "shell "+user.Shell)
	}
	if !planned.GroupExists && !planned.Declared {
		v.about("group "+planned.Name, planned.At).entry(machine.Group, planned.Name, &user.GID, true)
	}
	if planned.HomeStep != nil {
		v.about(planned.HomeStep.Path, planned.At).step(*planned.HomeStep)
	}
}

// isSameHome reports whether two paths lead to one place on the node, as /home/app and /var/home/app may.
func isSameHome(node Observer, found, planned string) bool {
	foundPlace, _ := follow(node, found)
	plannedPlace, _ := follow(node, planned)
	return foundPlace == plannedPlace
}

func (v *verifier) membership(membership plan.Membership) {
	lists := func(lines []string) bool {
		if len(lines) != 1 {
			return false
		}
		members := lines[0][strings.LastIndex(lines[0], ":")+1:]
		return slices.Contains(strings.Split(members, ","), membership.User)
	}
	expected := "in group " + membership.Group
	found := expected
	groupLines, _ := v.linesFor(machine.Group.File(), membership.Group)
	shadowLines, shadowErr := v.linesFor("/etc/"+machine.Group.Shadow(), membership.Group)
	switch _, gid, _ := v.lookUp(machine.Group, membership.Group); {
	case len(groupLines) > 1:
		found = "the group is " + times(len(groupLines)) + " in /etc/group"
	case !lists(groupLines):
		found = "not a member in /etc/group"
	case shadowErr == nil && !lists(shadowLines):
		found = "not a member in /etc/gshadow"
	case !slices.Contains(v.node.GroupsOf(membership.User), gid.String()):
		found = "listed, but id does not show the group"
	}
	v.about("user "+membership.User, membership.At).equal(aspectMembership, expected, found)
}
