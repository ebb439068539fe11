package lint

import (
	"slices"

	"github.com/fcos-prep/fcos-prep/internal/config/ignition"
	"github.com/fcos-prep/fcos-prep/internal/finding"
	"github.com/fcos-prep/fcos-prep/internal/finding/suggest"
	"github.com/fcos-prep/fcos-prep/internal/model/machine"
	"github.com/fcos-prep/fcos-prep/internal/plan"
	"github.com/fcos-prep/fcos-prep/internal/syntax/paths"
	"github.com/fcos-prep/fcos-prep/pkg/diag"
	"github.com/fcos-prep/fcos-prep/pkg/users"
)

var cdiChecks = []check{
	{
		Code: finding.Code{
			Name: "cdi-name-unknown", Severity: diag.Warning, Evidence: finding.Booted,
			Effect: "A unit asks for a CDI device of a kind that `gpus` defines, but by a name that no entry has. " +
				"Its container does not start. It is advice unless the name is like one that exists.",
			Fix: "Use the name that `cdi` gives.",
		},
		inPlan: unknownCDINames,
	},
	{
		Code: finding.Code{
			Name: "cdi-no-access", Severity: diag.Warning, Evidence: finding.Booted,
			Effect: "A user's container gets the host's own node, and has no rights beyond the user's. With a mode " +
				"that is closed to others, it needs the user to be in the node's group, and to keep that group.",
			Fix: "List the user under the entry's `users`, and name no `GroupAdd=` but `keep-groups`.",
		},
		inPlan: closedCDIDevices,
	},
	{
		Code: finding.Code{
			Name: "gpu-no-access", Severity: diag.Error, Assumed: true, Evidence: finding.Booted,
			Effect: "A user's container takes a device file by its path, and `gpus` closes that file to all but a " +
				"group. The user is not in the group, or the container drops it.",
			Fix: "List the user under the entry's `users`, and name no `GroupAdd=` but `keep-groups`.",
		},
		inPlan: closedDevicePaths,
	},
}

func unknownCDINames(p *pass, planned *plan.Plan) {
	var names []string
	for _, device := range planned.GPUs.CDI {
		names = append(names, string(device.Name))
	}
	for _, use := range planned.GPUs.Uses {
		if name := string(use.Name); planned.GPUs.Device(use.Name) == nil && !isPlaceholder(name) {
			_, isSlip := suggest.Nearest(name, capped(names))
			p.report(use.At, "no entry of gpus has the CDI name %s", quoted(name)).
				Hint("%s", suggest.OneOf(name, capped(names))).
				AdviceIf(!isSlip || p.Config.Partial || p.Mentions("/etc/cdi"))
		}
	}
}

func closedCDIDevices(p *pass, planned *plan.Plan) {
	for _, use := range planned.GPUs.Uses {
		device := planned.GPUs.Device(use.Name)
		if device == nil || use.Quadlet == "" || machine.IsRoot(use.User) {
			continue
		}
		group := closedTo(use.User, p, planned.GPUs, device)
		switch {
		case group == "":
		case !p.isInGroup(planned, use.User, group):
			p.report(use.At, "%s cannot open the nodes of %s, which only group %s may", use.User, use.Name, group).
				Also(device.At.Pos(), "the entry").Hint("add users: [%s] to that entry of gpus", use.User).
				AdviceIf(p.mayAddMemberships())
		case use.NamesGroups && !use.KeepsGroups:
			p.report(use.At, "this container names its own groups, and so loses %s, which it needs for %s", group,
				use.Name).
				Hint("drop GroupAdd=, or make it keep-groups")
		}
	}
}

// closedTo returns the group without which a user cannot open a device's render nodes, or "".
func closedTo(user string, p *pass, gpus plan.GPUs, device *plan.CDIDevice) string {
	for _, cards := range device.Cards {
		if rule := gpus.Effective(plan.Render, cards.Selector); rule.IsClosedTo(user) {
			return p.groupOf(rule)
		}
	}
	return ""
}

// groupOf returns the name of the group that a rule gives its files, also where the rule has the group's id.
func (p *pass) groupOf(rule plan.DeviceRule) string {
	if id, err := users.ParseID(rule.GroupName()); err == nil && p.Groups.Holder(id) != nil {
		return p.Groups.Holder(id).Name
	}
	return rule.GroupName()
}

// closedDevicePaths stays silent if one entry lets the user in, since a path does not say which card it is.
func closedDevicePaths(p *pass, planned *plan.Plan) {
	for _, use := range planned.GPUs.PathUses {
		if machine.IsRoot(use.User) {
			continue
		}
		letsUserIn := func(rule plan.DeviceRule) bool { return p.isInGroup(planned, use.User, p.groupOf(rule)) }
		isOwnGroup := func(rule plan.DeviceRule) bool { return p.groupOf(rule) == p.LoginOf(use.User).Group }
		rule := use.Closed[0]
		switch {
		case slices.ContainsFunc(use.Closed, isOwnGroup):
		case !slices.ContainsFunc(use.Closed, letsUserIn):
			anotherCardMayBeOpen := len(use.Closed) < len(planned.GPUs.Entries) && rule.Class != plan.KFD
			p.report(use.At, "%s cannot open %s, which only group %s may", use.User, use.Path, p.groupOf(rule)).
				Also(rule.At.Pos(), "the entry").Hint("add users: [%s] to that entry of gpus", use.User).
				AdviceIf(anotherCardMayBeOpen || p.mayAddMemberships())
		case use.NamesGroups && !use.KeepsGroups:
			p.report(use.At, "this container names its own groups, and so loses %s, which it needs for %s",
				p.groupOf(rule), use.Path).Hint("drop GroupAdd=, or make it keep-groups")
		}
	}
}

// mayAddMemberships reports whether the config has a way to put a user in a group that isInGroup does not see.
func (p *pass) mayAddMemberships() bool {
	listsMembers := func(entry machine.Entry) bool {
		return entry.Place == machine.Group.File() || paths.WithinAny(entry.Place, "/etc/sysusers.d", "/etc/userdb")
	}
	return p.Config.Partial || p.runsAny("usermod", "gpasswd", "useradd") ||
		slices.ContainsFunc(p.Entries, listsMembers)
}

func (p *pass) isInGroup(planned *plan.Plan, user, group string) bool {
	return group == user ||
		slices.ContainsFunc(planned.Accounts.Memberships, func(m plan.Membership) bool {
			return m.User == user && m.Group == group
		}) ||
		slices.ContainsFunc(usersByName.of(p)[user], func(item ignition.User) bool {
			return item.PrimaryGroup == group || slices.Contains(item.Groups, group)
		})
}
