package apply

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/fcos-prep/fcos-prep/internal/emit"
	"github.com/fcos-prep/fcos-prep/internal/host"
	"github.com/fcos-prep/fcos-prep/internal/host/change"
	"github.com/fcos-prep/fcos-prep/internal/syntax/shell"
	"github.com/fcos-prep/fcos-prep/internal/syntax/systemd"
)

const (
	// longestJob is how long systemctl may take, which includes pulling a container's image.
	longestJob = 15 * time.Minute
	// settlingTime is how long a service has to stay up, as most count as started before they have read their config.
	settlingTime = 3 * time.Second
	// stopAlone stops a unit, and not the units that require it.
	stopAlone = "stop --job-mode=ignore-requirements"
)

// systemctl returns a command for a user's manager or, for "", the system's. verb may have options after it.
func systemctl(user, verb string, units ...systemd.UnitName) host.Run {
	command := emit.Command{"systemctl"}
	if user != "" {
		command = append(command, "--user")
	}
	command = append(command, strings.Fields(verb)...)
	if len(units) > 0 {
		command = append(command, "--")
	}
	for _, unit := range units {
		command = append(command, string(unit))
	}
	return host.Run{Command: command, User: user, Timeout: longestJob}
}

func stepOf(job change.Job) host.Step {
	return host.Step{Text: string(job.Verb) + " " + job.Unit.String(), Verb: job.Verb, Subject: job.Unit.String()}
}

func withoutRepeats(jobs []change.Job) (distinct []change.Job) {
	seen := map[string]bool{}
	for _, job := range jobs {
		if key := job.Key(); !seen[key] {
			seen[key] = true
			distinct = append(distinct, job)
		}
	}
	return distinct
}

// byManager returns the names of some jobs' units, for each manager.
func byManager(jobs []change.Job) (users []string, names map[string][]systemd.UnitName) {
	names = map[string][]systemd.UnitName{}
	for _, job := range jobs {
		names[job.Unit.User] = append(names[job.Unit.User], job.Unit.Name)
	}
	return slices.Sorted(maps.Keys(names)), names
}

// stop stops only the jobs' own units. A unit that requires one of them, such as a target, stays up.
func (e *executor) stop(jobs []change.Job) {
	for _, job := range jobs {
		e.options.Log(stepOf(job))
	}
	users, names := byManager(jobs)
	// A user's units may use the system's.
	for _, user := range slices.Backward(users) {
		if err := e.take(host.Step{}, systemctl(user, stopAlone, names[user]...)); err != nil {
			e.note("some units have not stopped: %v", err)
		}
	}
}

// forgetFailures keeps a unit that has been stopped for good from showing as failed.
func (e *executor) forgetFailures(jobs []change.Job) {
	users, names := byManager(jobs)
	for _, user := range users {
		// It fails for a unit that systemd has already forgotten.
		_ = e.take(host.Step{}, systemctl(user, "reset-failed", names[user]...))
	}
}

func isSystemsJob(job change.Job) bool { return job.Unit.User == "" }
func isUsersJob(job change.Job) bool   { return job.Unit.User != "" }

// withoutEndedManagers leaves out the jobs of users who have logged out, or no longer linger.
func (e *executor) withoutEndedManagers(jobs []change.Job) []change.Job {
	users, _ := byManager(jobs)
	ended := slices.DeleteFunc(users, func(user string) bool {
		return user == "" || e.node.States(user, []systemd.UnitName{"default.target"})[0].LoadState != ""
	})
	return slices.DeleteFunc(slices.Clone(jobs), func(job change.Job) bool {
		return slices.Contains(ended, job.Unit.User)
	})
}

// reload runs daemon-reload for each reload among the jobs that passes isDue.
// It fails only for the system's manager, whose restarts would go by the old units. A user's may have ended by now.
func (e *executor) reload(jobs []change.Job, isDue func(change.Job) bool) error {
	for _, job := range jobs {
		if job.Verb != host.Reloads || !isDue(job) {
			continue
		}
		manager := "systemd"
		if job.Unit.User != "" {
			manager = "the systemd instance of user " + job.Unit.User
		}
		step := host.Step{Text: "reload " + manager, Verb: host.Reloads, Subject: manager}
		if command := systemctl(job.Unit.User, "daemon-reload"); isUsersJob(job) {
			e.attempt(step, command)
		} else if err := e.take(step, command); err != nil {
			return err
		}
	}
	return nil
}

// runCommands runs the commands among the jobs. Only a failed check, such as sshd -t, is an error.
// Any other failure gives a note.
func (e *executor) runCommands(jobs []change.Job) error {
	for _, job := range jobs {
		if job.Verb != host.Runs || len(job.Command) == 0 {
			continue
		}
		var words []string
		for _, word := range job.Command {
			words = append(words, shell.Quote(word))
		}
		line := strings.Join(words, " ")
		step := host.Step{Text: "run " + line, Verb: host.Runs, Subject: line}
		command := host.Run{Command: job.Command, Timeout: longestJob}
		if !job.IsCheck {
			e.attempt(step, command)
			continue
		}
		e.options.Log(step)
		if err := e.take(host.Step{}, command); err != nil {
			return fmt.Errorf("%s refuses the new config: %w", line, err)
		}
	}
	return nil
}

// withoutUnwantedRestarts takes out the restarts if the user wants none, and names each.
func (e *executor) withoutUnwantedRestarts(jobs []change.Job) (wanted []change.Job, postponed []change.Unit) {
	for _, job := range jobs {
		if job.Verb == host.Restarts && e.options.NoRestart {
			e.note("%s needs a restart, which the next apply or a reboot gives it", job.Unit)
			postponed = append(postponed, job.Unit)
		} else {
			wanted = append(wanted, job)
		}
	}
	return wanted, postponed
}
