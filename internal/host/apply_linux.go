package host

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"

	"github.com/fcos-prep/fcos-prep/internal/emit"
	"github.com/fcos-prep/fcos-prep/internal/plan"
)

// stateDirectory is gone after a reboot, which also finishes whatever was pending.
const stateDirectory = "/run/fcos-prep"

type applier struct {
	Wanted
	ApplyOptions
	// lock is handed to each child, so that it is held until the last of them ends even if we are killed.
	lock *os.File
}

// Apply brings the node to what is wanted, as far as it can without stopping
// a service, and then verifies it. Each step looks at the node first, so a run
// that was cut short is finished by the next. A dry run returns no checks.
func Apply(wanted Wanted, options ApplyOptions) ([]Check, error) {
	a := &applier{Wanted: wanted, ApplyOptions: options}
	if !a.DryRun {
		if err := a.takeLock(); err != nil {
			return nil, err
		}
		defer func() { _ = a.lock.Close() }()
	}
	for _, stage := range []func() error{a.refuseForeignFiles, a.accounts, a.files, a.mounts, a.homes, a.gpus} {
		if err := stage(); err != nil {
			return nil, err
		}
	}
	if a.DryRun {
		return nil, nil
	}
	return Verify(wanted)
}

func (a *applier) takeLock() (err error) {
	if os.Geteuid() != 0 {
		return errors.New("apply needs root; --dry-run and verify do not")
	}
	if _, err := os.Stat("/run/systemd/system"); err != nil {
		return errors.New("apply needs a running systemd: run it on the node itself, not in a container")
	}
	if err := os.MkdirAll(stateDirectory, 0o755); err != nil {
		return err
	}
	if a.lock, err = os.OpenFile(stateDirectory+"/lock", os.O_RDWR|os.O_CREATE, 0o600); err != nil {
		return err
	}
	if syscall.Flock(int(a.lock.Fd()), syscall.LOCK_EX|syscall.LOCK_NB) == nil {
		return nil
	}
	a.note("waiting for another apply to finish")
	return syscall.Flock(int(a.lock.Fd()), syscall.LOCK_EX)
}

// do announces a step and, unless this is a dry run, takes it.
func (a *applier) do(description string, step func() error) error {
	a.Log(Step{Text: description})
	if a.DryRun {
		return nil
	}
	if err := step(); err != nil {
		return fmt.Errorf("cannot %s: %w", description, err)
	}
	return nil
}

// try is do for a step whose failure leaves the other items to be done. The final checks will show it.
func (a *applier) try(description string, step func() error) bool {
	err := a.do(description, step)
	if err != nil {
		a.note("%v", err)
	}
	return err == nil
}

func (a *applier) note(format string, args ...any) {
	a.Log(Step{Text: fmt.Sprintf(format, args...), IsNote: true})
}

// run returns a step that runs commands, up to the first that fails.
func (a *applier) run(commands ...emit.Command) func() error {
	return func() error {
		for _, command := range commands {
			if err := a.execute(exec.Command(command[0], command[1:]...)); err != nil {
				return err
			}
		}
		return nil
	}
}

func (a *applier) execute(cmd *exec.Cmd) error {
	cmd.ExtraFiles = []*os.File{a.lock}
	// The same tools as the boot units find, whatever sudo or the user has set.
	cmd.Env = []string{"PATH=/usr/sbin:/usr/bin", "LC_ALL=C"}
	if output, err := cmd.CombinedOutput(); err != nil {
		return errors.New(cmp.Or(strings.Join(strings.Fields(string(output)), " "), err.Error()))
	}
	return nil
}

func (a *applier) accounts() error {
	var v verifier
	v.accounts(a.Plan)
	var subjects []string
	for _, check := range v.checks {
		if AnyDiffers([]Check{check}, aspectEntry, aspectShadow, aspectMembership) && !slices.Contains(subjects, check.Subject) {
			subjects = append(subjects, check.Subject)
		}
	}
	if len(subjects) == 0 {
		return nil
	}
	script, err := emit.AccountsScript(a.Plan.Accounts)
	if err != nil {
		return err
	}
	cmd := exec.Command("bash", "-s")
	cmd.Stdin = strings.NewReader(script)
	if a.try("set up "+strings.Join(subjects, ", "), func() error { return a.execute(cmd) }) && AnyDiffers(v.checks, aspectMembership) {
		a.note("running processes keep their old groups: restart the services, or log in again")
	}
	return nil
}

func (a *applier) homes() error {
	for _, user := range a.Plan.Accounts.Users {
		if user.HomeStep != nil {
			a.takeStep(*user.HomeStep)
		}
	}
	return nil
}

func (a *applier) takeStep(step plan.Step) {
	var v verifier
	if v.about(step.Path, nil).step(step); AnyDiffers(v.checks) {
		a.try("set up "+step.Path+": "+v.checks[0].Expected, a.run(emit.StepCommands(step)...))
	}
}
