package verdict

import (
	"fmt"
	"slices"
	"strings"

	"github.com/fcos-prep/fcos-prep/internal/finding"
	"github.com/fcos-prep/fcos-prep/internal/model/machine"
	"github.com/fcos-prep/fcos-prep/internal/syntax/lazyregexp"
	"github.com/fcos-prep/fcos-prep/internal/syntax/systemd"
)

// jobName matches a job in a message about a cycle, such as "a.service/start".
var jobName = lazyregexp.New(`(\S+\.[a-z]+)/(?:start|verify-active)`)

// reportCycles reports each ordering cycle that has a unit of the config.
//
// Up to version 257, systemd logs "Found ordering cycle" and then "Found dependency on" for each member. Later
// versions have all members in the first message. The last message says which job was dropped.
func (t *trial) reportCycles() {
	var members []unitKey
	for _, logged := range t.journal {
		message := string(logged.Message)
		if strings.Contains(message, "Found ordering cycle") {
			members = nil
		}
		ends := containsAny(message, "deleted to break ordering cycle", "Unable to break cycle")
		if !ends && !containsAny(message, "Found ordering cycle", "Found dependency on") {
			continue
		}
		for _, match := range jobName.FindAllStringSubmatch(message, -1) {
			if key := (unitKey{logged.unit().uid, systemd.UnitName(match[1])}); !slices.Contains(members, key) {
				members = append(members, key)
			}
		}
		if ends {
			t.reportCycle(members, quoted{"journal", logged.String()})
		}
	}
}

func (t *trial) reportCycle(members []unitKey, outcome quoted) {
	var names []string
	for _, key := range members {
		names = append(names, string(key.name))
	}
	var at finding.Position
	for _, key := range members {
		unit := t.unitInConfig(key)
		if unit == nil {
			continue
		}
		if setting, isWritten := orderingAmong(unit, names); isWritten {
			at = setting.Pos()
			break
		}
		if at.File == "" {
			at = unit.NamePos()
		}
	}
	// systemd logs one cycle anew for each job that it drops.
	if at.File != "" && !t.blamed[lineOf(at)] {
		t.report(finding.TestOrderingCycle, at, "these units wait for each other: "+strings.Join(names, ", "), outcome)
	}
}

// orderingAmong returns a unit's After= or Before= that names one of some units.
func orderingAmong(unit *machine.Unit, names []string) (machine.Setting, bool) {
	isMember := func(name string) bool { return slices.Contains(names, name) }
	for _, setting := range slices.Concat(unit.List("Unit", "Before"), unit.List("Unit", "After")) {
		if slices.ContainsFunc(strings.Fields(setting.Value), isMember) {
			return setting, true
		}
	}
	return machine.Setting{}, false
}

// jobsIn returns the units whose job is in a state: "running", or "waiting" for another job.
func (m Manager) jobsIn(state string) (units []unitKey) {
	for line := range strings.Lines(m.Jobs) {
		// The columns are the job's number, the unit, the job's type and its state.
		if words := strings.Fields(line); len(words) == 4 && words[3] == state {
			units = append(units, m.keyOf(words[1]))
		}
	}
	return units
}

// RunningJobs names the units that the manager is starting.
func (m Manager) RunningJobs() (names []string) {
	for _, key := range m.jobsIn("running") {
		names = append(names, string(key.name))
	}
	return names
}

// reportPendingJobs reports the units of the config that keep a boot from settling. If only units of the system are
// starting, a unit of the config that waits is blamed, as it may be what has pulled them in.
func (t *trial) reportPendingJobs() {
	for _, manager := range t.Managers {
		if !manager.IsStarting {
			continue
		}
		pending := "pending: " + strings.Join(manager.RunningJobs(), ", ")
		if waiting := manager.jobsIn("waiting"); len(waiting) > 0 {
			pending += fmt.Sprintf(", and %d waiting for that", len(waiting))
		}
		if !t.reportRunningJobs(manager, pending) && !t.reportWaitingJob(manager, pending) {
			t.Undecided = fmt.Errorf("the boot did not finish in time (%s): raise --timeout",
				t.Secrets.Scrub(pending))
		}
	}
}

func (t *trial) reportRunningJobs(manager Manager, pending string) (isReported bool) {
	for _, key := range manager.jobsIn("running") {
		unit := t.unitInConfig(key)
		if unit == nil {
			continue
		}
		isReported = true
		lines := t.linesOf(key)
		message := fmt.Sprintf("the boot does not finish, as %s is still starting (%s)", t.describe(key), pending)
		if !t.HasNetwork && lacksNetwork(key, lines) {
			t.reportUnit(unit.NamePos(), message, key, lines)
			continue
		}
		t.report(finding.TestUnsettled, unit.NamePos(), message, lines...).
			Hint("a program that keeps running needs Type=exec; raise --timeout if it is only slow")
	}
	return isReported
}

func (t *trial) reportWaitingJob(manager Manager, pending string) (isReported bool) {
	running := manager.RunningJobs()
	for _, key := range manager.jobsIn("waiting") {
		unit := t.unitInConfig(key)
		if unit == nil || !waitsForAny(unit, running) {
			continue
		}
		message := fmt.Sprintf("the boot does not finish, as %s is still waiting (%s)", t.describe(key), pending)
		t.report(finding.TestUnsettled, unit.NamePos(), message)
		return true
	}
	return false
}

// waitsForAny reports whether a unit is ordered after one of some units, or mounts one that is a device.
func waitsForAny(unit *machine.Unit, names []string) bool {
	_, isOrdered := orderingAmong(unit, names)
	device := unit.Last(unit.Name.Type().Section(), "What").Value
	return isOrdered || slices.Contains(names, string(systemd.PathUnit(device, systemd.Device)))
}
