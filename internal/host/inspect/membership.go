package inspect

import (
	"slices"
	"strings"

	"github.com/fcos-prep/fcos-prep/internal/model/machine"
	"github.com/fcos-prep/fcos-prep/internal/plan"
)

// Membership is a user's place in a supplementary group.
type Membership struct {
	Planned  plan.Membership
	Standing Standing
	// GroupLines counts the group's lines in /etc/group.
	GroupLines int
}

// Differs reports whether the user is less than a full member.
func (m Membership) Differs() bool { return m.Standing != Member }

// Standing says that a user is a member of a group, or else names the first thing that is wrong.
type Standing uint8

const (
	// Member says that both files list the user, and that a login gets the group.
	Member Standing = iota
	// GroupRepeated says that /etc/group has several lines for the group.
	GroupRepeated
	// NotInGroupFile says that /etc/group does not list the user.
	NotInGroupFile
	// NotInShadowFile says that /etc/gshadow does not list the user.
	NotInShadowFile
	// NotInEffect says that the files list the user, but a login does not get the group.
	NotInEffect
)

func (in *Inspector) membership(planned plan.Membership) Membership {
	groupLines, _ := in.linesFor(machine.Group.File(), planned.Group)
	shadowLines, shadowErr := in.linesFor("/etc/"+machine.Group.Shadow(), planned.Group)
	_, gid, _ := in.LookUp(machine.Group, planned.Group)

	found := Membership{Planned: planned, GroupLines: len(groupLines)}
	switch {
	case len(groupLines) > 1:
		found.Standing = GroupRepeated
	case !listsMember(groupLines, planned.User):
		found.Standing = NotInGroupFile
	case shadowErr == nil && !listsMember(shadowLines, planned.User):
		found.Standing = NotInShadowFile
	case !slices.Contains(in.node.GroupsOf(planned.User), gid.String()):
		found.Standing = NotInEffect
	}
	return found
}

// listsMember reports whether a group has one line, whose last field has the user.
func listsMember(lines []string, user string) bool {
	if len(lines) != 1 {
		return false
	}
	members := lines[0][strings.LastIndex(lines[0], ":")+1:]
	return slices.Contains(strings.Split(members, ","), user)
}
