package host

import (
	"slices"
	"strings"

	"github.com/fcos-prep/fcos-prep/internal/emit"
	"github.com/fcos-prep/fcos-prep/internal/plan"
)

// repairAccounts runs the boot unit's own script, with the steps that Ignition would have taken too.
func repairAccounts(node Observer, planned *plan.Plan) ([]action, error) {
	v := verifier{node: node}
	v.accounts(planned)
	var subjects []string
	for _, check := range v.checks {
		differs := AnyDiffers([]Check{check}, aspectEntry, aspectShadow, aspectMembership, aspectSubIDs)
		if differs && !slices.Contains(subjects, check.Subject) {
			subjects = append(subjects, check.Subject)
		}
	}
	if len(subjects) == 0 {
		return nil, nil
	}
	script, err := emit.AccountsScript(planned.Accounts)
	setUp := attempt("set up "+strings.Join(subjects, ", "), Run{Command: emit.Command{"bash", "-s"}, Input: script})
	if AnyDiffers(v.checks, aspectMembership) {
		setUp = setUp.followedBy(note("running processes keep their old groups: restart the services, or log in again"))
	}
	if AnyDiffers(v.checks, aspectSubIDs) {
		setUp = setUp.followedBy(note("a user who has run Podman gets the new ids only after: podman system migrate"))
	}
	return []action{setUp}, err
}

// repairStep runs the units' own script, which follows no user's link.
func repairStep(node Observer, step plan.Step) ([]action, error) {
	v := verifier{node: node}
	if v.about(step.Path, nil).step(step); !AnyDiffers(v.checks) {
		return nil, nil
	}
	script, arguments, err := emit.StepScript(step)
	run := Run{Command: append(emit.Command{"bash", "-s", "--"}, arguments...), Input: script}
	return []action{attempt("set up "+step.Path+": "+v.checks[0].Expected, run)}, err
}
