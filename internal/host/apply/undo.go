package apply

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/fcos-prep/fcos-prep/internal/host"
	"github.com/fcos-prep/fcos-prep/internal/host/change"
	"github.com/fcos-prep/fcos-prep/internal/host/journal"
	"github.com/fcos-prep/fcos-prep/internal/host/record"
	"github.com/fcos-prep/fcos-prep/internal/host/sections"
	"github.com/fcos-prep/fcos-prep/internal/model/distro"
	"github.com/fcos-prep/fcos-prep/internal/syntax/paths"
	"github.com/fcos-prep/fcos-prep/internal/syntax/systemd"
)

// undo takes a run back, in the reverse of its order.
//
// The journal stays until all paths and accounts are back, so that an undo that fails can be tried again.
func undo(e *executor, j *journal.Journal, system *distro.System) error {
	pending := readPending(e.node, j)
	// A run that was killed before its restarts has taken effect too, if the node has booted since.
	mayHaveBeenRead := j.MayHaveBeenRead || pending.WasRebooted
	jobs := reversed(j.Jobs, mayHaveBeenRead)
	if !e.options.DryRun {
		if err := j.Reopen(); err != nil {
			return err
		}
		// If this undo is cut short and an apply follows, that has to restart what uses these paths.
		pending.Places = append(pending.Places, j.Places()...)
		_ = writePending(e.node, pending)
		_ = j.Tidy() // A failure shows again below.
	}
	stops := e.stillUp(slices.Concat(jobs.stops, managersOfNewUsers(j)))
	e.stop(stops)
	var unmountErr error
	if !e.options.DryRun {
		unmountErr = sections.Unmount(e.node, system, generatedFilesThatGo(j), e.options.Log)
	}
	unmounts := e.stillUp(jobs.unmounts)
	failed := withoutUnitsOf(e.failedNewUnits(j), slices.Concat(stops, unmounts))
	if err := e.restore(j, unmounts); err != nil {
		return fmt.Errorf("%w; once that is mended, run apply --rollback", err)
	}
	e.relinkHardLinks()
	due := slices.Concat(
		e.withoutNeedlessStarts(jobs.others, mayHaveBeenRead), e.jobsForBystanders(jobs.bystanders), e.lingerJobs(j))
	postponed, err := e.reactivate(due, slices.Concat(stops, unmounts, failed), system)
	if e.options.DryRun {
		return nil
	}
	// The restarts that were pending before the run still are, unless this undo has just done them.
	pending.Restarts = slices.DeleteFunc(pending.Restarts, func(unit change.Unit) bool {
		return slices.ContainsFunc(jobs.others, func(job change.Job) bool { return job.Unit == unit })
	})
	left := change.Pending{Restarts: append(pending.Restarts, postponed...)}
	return errors.Join(unmountErr, err, writePending(e.node, left), j.Discard())
}

// restore puts back the paths on the run's new mounts, takes those down, and then puts back what they have covered.
func (e *executor) restore(j *journal.Journal, unmounts []change.Job) error {
	restoring := journal.Undo{Take: e.take, IsDry: e.options.DryRun, CopyDirectory: e.copyDirectory()}
	if err := j.Restore(restoring); err != nil {
		return err
	}
	e.stop(unmounts)
	if len(unmounts) == 0 || e.options.DryRun {
		return nil
	}
	return j.Restore(restoring)
}

// generatedFilesThatGo returns the paths at which an undo may take a generated file away: those that the run has
// created, and the hand-written units, which generated ones may have replaced.
func generatedFilesThatGo(j *journal.Journal) []string {
	handWritten := slices.DeleteFunc(j.Places(), func(place string) bool {
		return paths.Parent(place) != systemd.UnitDirectory || !j.HadHandWrittenFile(place)
	})
	return append(j.Created(), handWritten...)
}

// reactivate has the running programs take up the restored files.
func (e *executor) reactivate(jobs, stopped []change.Job, system *distro.System) (postponed []change.Unit, err error) {
	jobs = e.withoutEndedManagers(jobs)
	err = e.reload(jobs, isSystemsJob)
	e.forgetFailures(stopped)
	if !e.options.DryRun {
		err = errors.Join(err, sections.Settle(e.node, system, e.options.Log))
	}
	err = errors.Join(err, e.reload(jobs, isUsersJob), e.runCommands(jobs))
	jobs, postponed = e.withoutUnwantedRestarts(jobs)
	if restartErr := e.startAndRestart(jobs); restartErr != nil {
		err = errors.Join(err, fmt.Errorf("all files are back, but %w", restartErr))
	}
	return postponed, err
}

// relinkHardLinks makes one file again of the restored record's hard links, which the journal restores as copies.
func (e *executor) relinkHardLinks() {
	restored, _ := record.Read(e.node)
	if restored == nil || e.options.DryRun {
		return
	}
	for _, place := range slices.Sorted(maps.Keys(restored.Paths)) {
		linked := restored.Paths[place].HardLinkTo
		if linked == "" || e.node.IsSameFile(place, linked) {
			continue
		}
		copied, _ := host.Examine(e.node, place)
		if target, _ := host.Examine(e.node, linked); copied.Exists() && copied.HasContentsOf(target) {
			e.attempt(host.Step{}, host.Put{Path: place, Object: target, HardLinkTo: linked})
		}
	}
}
