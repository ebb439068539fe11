package sections

import (
	"github.com/fcos-prep/fcos-prep/internal/host"
	"github.com/fcos-prep/fcos-prep/internal/model/machine"
	"github.com/fcos-prep/fcos-prep/internal/plan"
	"github.com/fcos-prep/fcos-prep/internal/syntax/shell"
	"github.com/fcos-prep/fcos-prep/internal/syntax/systemd"
	"github.com/fcos-prep/fcos-prep/pkg/users"
)

// repairRootless hands each rootless user what the config has put in the home, and starts the user's units.
func (a *applier) repairRootless() {
	for _, user := range a.blocked.unblockedAccounts(a.wanted.Plan.Accounts).Rootless {
		_, uid, known := a.inspector.LookUp(machine.Passwd, user.Name)
		for _, step := range a.inspector.RootlessSteps(user) {
			a.handOver(step, user.Name, uid)
		}
		manager := systemd.UnitName("user@" + uid.String() + ".service")
		if !known || !a.node.IsActive(manager) {
			// logind starts no manager for a user whom it knows already, as after that manager was stopped.
			a.take(attempt(step(host.Starts, manager, "start the units of "+user.Name),
				command("loginctl", "enable-linger", "--", user.Name),
				command("systemctl", "start", "--no-block", "--", string(manager))))
		}
	}
}

// handOver gives a user a path that Ignition has left to root. A third user's path stays that user's.
func (a *applier) handOver(step plan.Step, user string, uid users.ID) {
	_, link := host.Follow(a.node, step.Path)
	info, _ := a.node.Lstat(step.Path)
	switch {
	case link != "":
		a.take(note("%s is left as it is: %s is a link that a user could have placed", step.Path, link))
	case info.UID != 0 && info.UID != uid:
		a.take(note("%s is left as it is: it is another user's. To go on, run: chown %s %s",
			step.Path, shell.Quote(user), shell.Quote(step.Path)))
	default:
		a.repairPath(step)
	}
}
