package devices

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/fcos-prep/fcos-prep/internal/config/ignition"
	"github.com/fcos-prep/fcos-prep/internal/finding"
	"github.com/fcos-prep/fcos-prep/internal/finding/suggest"
	"github.com/fcos-prep/fcos-prep/internal/input/spec"
	"github.com/fcos-prep/fcos-prep/internal/lint/check"
	"github.com/fcos-prep/fcos-prep/internal/lint/facts"
	"github.com/fcos-prep/fcos-prep/internal/model/machine"
	"github.com/fcos-prep/fcos-prep/internal/plan"
	"github.com/fcos-prep/fcos-prep/internal/syntax/paths"
	"github.com/fcos-prep/fcos-prep/internal/syntax/placeholder"
	"github.com/fcos-prep/fcos-prep/pkg/diag"
	"github.com/fcos-prep/fcos-prep/pkg/users"
)

var (
	cdiNameUnknown = finding.Code{
		Name: "cdi-name-unknown", Severity: diag.Warning, Evidence: finding.Booted,
		Effect: "A container asks for a CDI device by a name that no entry of `gpus` has, so it does not start.",
		Example: `
gpus:
  - vendor: amd
    cdi: example.com/gpu=work
storage:
  files:
    - path: /etc/containers/systemd/web.container
      contents:
        inline: |
          [Container]
          Image=localhost/web
          AddDevice=example.com/gpu=works
          [Install]
          WantedBy=default.target`,
		Fix: "Use the name that the entry's `cdi` gives.",
	}
	cdiNoAccess = finding.Code{
		Name: "cdi-no-access", Severity: diag.Warning, Evidence: finding.Booted,
		Effect: "A rootless container asks for a CDI device that only one group may open. Its user is not in that " +
			"group, or the container drops the group. The container cannot use the GPU.",
		Example: `
accounts:
  rootless: [core]
gpus:
  - vendor: amd
    cdi: example.com/gpu=work
    render: {mode: 0660}
storage:
  files:
    - path: /home/core/.config/containers/systemd/web.container
      contents:
        inline: |
          [Container]
          Image=localhost/web
          AddDevice=example.com/gpu=work
          [Install]
          WantedBy=default.target`,
		Fix: "List the user under `users` in the entry of `gpus`. In the Quadlet, leave `GroupAdd=` out, or " +
			"set it to `keep-groups`.",
	}
	gpuNoAccess = finding.Code{
		Name: "gpu-no-access", Severity: diag.Error, Assumed: true, Evidence: finding.Booted,
		Effect: "A rootless container asks for a device file that `gpus` opens to only one group. Its user is not " +
			"in that group, or the container drops the group. The container cannot use the GPU.",
		Example: `
accounts:
  rootless: [core]
gpus:
  - vendor: amd
    compute: {mode: 0660}
storage:
  files:
    - path: /home/core/.config/containers/systemd/web.container
      contents:
        inline: |
          [Container]
          Image=localhost/web
          AddDevice=/dev/kfd
          [Install]
          WantedBy=default.target`,
		Fix: "List the user under `users` in the entry of `gpus`. In the Quadlet, leave `GroupAdd=` out, or " +
			"set it to `keep-groups`.",
	}
)

var cdiChecks = []check.Check{
	{
		Reports: []finding.Code{cdiNameUnknown},
		InPlan:  unknownCDINames,
	},
	{
		Reports:  []finding.Code{cdiNoAccess},
		Requires: []check.Requirement{facts.CommandsByProgram, facts.UsersByName},
		InPlan:   closedCDIDevices,
	},
	{
		Reports:  []finding.Code{gpuNoAccess},
		Requires: []check.Requirement{facts.CommandsByProgram, facts.UsersByName},
		InPlan:   closedDevicePaths,
	},
}

func unknownCDINames(p *check.Pass, planned *plan.Plan) {
	var names []string
	for _, device := range planned.GPUs.CDI {
		names = append(names, string(device.Name))
	}
	index := suggest.NewIndex(names)
	for _, use := range planned.GPUs.Uses {
		name := string(use.Name)
		if planned.GPUs.Device(use.Name) != nil || placeholder.In(name) {
			continue
		}
		meant, isTypo := index.Nearest(name)
		hint := "did you mean " + strconv.Quote(meant) + "?"
		if !isTypo {
			hint = "use one of: " + listOf(names)
		}
		p.Report(cdiNameUnknown, use.At, "no entry of gpus has the CDI name %s", check.Quoted(name)).Hint("%s", hint).
			AdviceIf(!isTypo || p.Config.Partial || p.Mentions("/etc/cdi"))
	}
}

// listOf joins names for a hint. Of a very long list it shows the start, and says how many names follow.
func listOf(names []string) string {
	const mostShown = 200
	if len(names) > mostShown {
		return fmt.Sprintf("%s, and %d more", strings.Join(names[:mostShown], ", "), len(names)-mostShown)
	}
	return strings.Join(names, ", ")
}

// closedCDIDevices reports a rootless Quadlet that takes a CDI device, if its user is not in the device's group or the
// container drops that group.
func closedCDIDevices(p *check.Pass, planned *plan.Plan) {
	for _, use := range planned.GPUs.Uses {
		device := planned.GPUs.Device(use.Name)
		if device == nil || use.Quadlet == "" || machine.IsRoot(use.User) {
			continue
		}
		rule, isClosed := closedRenderRule(planned.GPUs, use.User, device)
		group := groupOf(p, rule)
		switch {
		case !isClosed:
		case !rule.IsOpenToGroup() || !isInGroup(p, planned, use.User, group):
			p.Report(cdiNoAccess, use.At, "%s cannot open the device files of %s: %s",
				use.User, use.Name, whoMayOpen(p, rule)).
				Also(device.At.Pos(), "this entry of gpus sets the permissions").
				Hint("%s", hintForAccess(p, planned, rule, use.User)).
				AdviceIf(rule.IsOpenToGroup() && mayAddMemberships(p)).
				OncePer(use.User + " at " + device.At.Pos().String())
		case use.NamesGroups && !use.KeepsGroups:
			p.Report(cdiNoAccess, use.At, losesGroup, group, use.Name).Hint(hintForGroupAdd).
				OncePer(use.User + " in " + use.Quadlet)
		}
	}
}

const (
	losesGroup      = "with its GroupAdd=, this container loses the user's group %s, which it needs for %s"
	hintForGroupAdd = "remove GroupAdd=, or set it to keep-groups"
)

// hintForAccess says how to let a user open the device files of a rule. The key users puts the user into the rule's
// group, which does not help if that group is root, or may not read and write.
func hintForAccess(p *check.Pass, planned *plan.Plan, rule plan.DeviceRule, user string) string {
	if isInGroup(p, planned, user, groupOf(p, rule)) {
		return "set mode: 0660 in that entry of gpus"
	}
	hint := "add users: [" + user + "] to that entry of gpus"
	if groupOf(p, rule) == "root" {
		hint += ", and give the device files group: video in place of root"
	}
	if !rule.IsOpenToGroup() {
		hint += ", and set mode: 0660"
	}
	return hint
}

// whoMayOpen ends a message about the device files that a rule closes.
func whoMayOpen(p *check.Pass, rule plan.DeviceRule) string {
	if !rule.IsOpenToGroup() {
		return "with mode " + rule.Mode.String() + ", only the owner may"
	}
	return "only group " + groupOf(p, rule) + " may"
}

// closedRenderRule returns the first rule that closes a CDI device's render files to a user outside its group.
func closedRenderRule(gpus plan.GPUs, user string, device *plan.CDIDevice) (rule plan.DeviceRule, exists bool) {
	for _, cards := range device.Cards {
		if rule := gpus.Effective(plan.Render, cards.Selector); rule.IsClosedTo(user) {
			return rule, true
		}
	}
	return plan.DeviceRule{}, false
}

// groupOf returns the name of the group that a rule gives its files, also where the rule has the group's id.
func groupOf(p *check.Pass, rule plan.DeviceRule) string {
	if id, err := users.ParseID(rule.GroupName()); err == nil && p.Groups.Holder(id) != nil {
		return p.Groups.Holder(id).Name
	}
	return rule.GroupName()
}

// closedDevicePaths is closedCDIDevices for a device file that a container takes by its path. It stays silent if any
// entry of gpus lets the user in, since a path does not say which card it is.
func closedDevicePaths(p *check.Pass, planned *plan.Plan) {
	for _, use := range planned.GPUs.PathUses {
		if machine.IsRoot(use.User) {
			continue
		}
		letsUserIn := func(rule plan.DeviceRule) bool {
			return rule.IsOpenToGroup() && isInGroup(p, planned, use.User, groupOf(p, rule))
		}
		isOpenToOwnGroup := func(rule plan.DeviceRule) bool {
			return rule.IsOpenToGroup() && groupOf(p, rule) == p.LoginOf(use.User).Group
		}
		rule := use.Closed[0]
		switch {
		case slices.ContainsFunc(use.Closed, isOpenToOwnGroup):
		case !slices.ContainsFunc(use.Closed, letsUserIn):
			// The path may be that of a card which no closed entry covers, such as a processor's own GPU.
			isOneFile := rule.Class == plan.KFD || rule.Class == plan.NVIDIANodes
			closesAll := isOneFile || slices.ContainsFunc(use.Closed, func(closed plan.DeviceRule) bool {
				return closed.Selector == spec.Selector{}
			})
			hasOpenEntry := len(use.Closed) < len(planned.GPUs.Entries)
			anotherCardMayBeOpen := !isOneFile && (hasOpenEntry || (!closesAll && rule.PCI != ""))
			mayWork := anotherCardMayBeOpen || mayAddMemberships(p)
			p.Report(gpuNoAccess, use.At, "%s cannot open %s: %s", use.User, use.Path, whoMayOpen(p, rule)).
				Also(rule.At.Pos(), "this entry of gpus sets the permissions").
				Hint("%s", hintForAccess(p, planned, rule, use.User)).
				WarningIf(!closesAll).AdviceIf(mayWork).OncePer(use.User + " at " + rule.At.Pos().String())
		case use.NamesGroups && !use.KeepsGroups:
			p.Report(gpuNoAccess, use.At, losesGroup, groupOf(p, rule), use.Path).Hint(hintForGroupAdd).
				OncePer(use.User + " in " + use.Quadlet)
		}
	}
}

// mayAddMemberships reports whether the config has a way to put a user in a group that isInGroup does not see.
func mayAddMemberships(p *check.Pass) bool {
	listsMembers := func(entry machine.Entry) bool {
		return entry.Place == machine.Group.File() || paths.WithinAny(entry.Place, "/etc/sysusers.d", "/etc/userdb")
	}
	return p.Config.Partial || facts.RunsAny(p, "usermod", "gpasswd", "useradd") ||
		slices.ContainsFunc(p.Entries, listsMembers)
}

// isInGroup reports whether a group is a user's own, or accounts or the user's item puts the user in it.
func isInGroup(p *check.Pass, planned *plan.Plan, user, group string) bool {
	joins := func(m plan.Membership) bool { return m.User == user && m.Group == group }
	namesGroup := func(item ignition.User) bool {
		return item.PrimaryGroup == group || slices.Contains(item.Groups, group)
	}
	return group == user || slices.ContainsFunc(planned.Accounts.Memberships, joins) ||
		slices.ContainsFunc(facts.UsersByName.Of(p)[user], namesGroup)
}
