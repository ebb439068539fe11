package lint

import (
	"cmp"
	"slices"

	"github.com/fcos-prep/fcos-prep/internal/config/ignition"
	"github.com/fcos-prep/fcos-prep/internal/finding"
	"github.com/fcos-prep/fcos-prep/internal/finding/suggest"
	"github.com/fcos-prep/fcos-prep/internal/model/machine"
	"github.com/fcos-prep/fcos-prep/internal/plan"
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
				AdviceIf(p.Config.Partial || p.runsAny("usermod", "gpasswd", "useradd"))
		case use.NamesGroups && !use.KeepsGroups:
			p.report(use.At, "this container names its own groups, and so loses %s, which it needs for %s", group,
				use.Name).
				Hint("drop GroupAdd=, or make it keep-groups")
		}
	}
}

// closedTo returns the group without which a user cannot open a device's render nodes, or "".
func closedTo(user string, p *pass, gpus plan.GPUs, device *plan.CDIDevice) string {
	const readAndWrite = 0o006
	for _, cards := range device.Cards {
		rule := gpus.Effective(plan.Render, cards.Selector)
		if rule.Mode == nil || *rule.Mode&readAndWrite == readAndWrite || rule.User.Name == user {
			continue
		}
		if id, err := users.ParseID(rule.Group.Name); err == nil && p.Groups.Holder(id) != nil {
			return p.Groups.Holder(id).Name
		}
		return cmp.Or(rule.Group.Name, "render")
	}
	return ""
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
