package apply

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/fcos-prep/fcos-prep/internal/host"
	"github.com/fcos-prep/fcos-prep/internal/host/change"
	"github.com/fcos-prep/fcos-prep/internal/host/inspect"
	"github.com/fcos-prep/fcos-prep/internal/host/journal"
	"github.com/fcos-prep/fcos-prep/internal/host/record"
	"github.com/fcos-prep/fcos-prep/internal/host/sections"
	"github.com/fcos-prep/fcos-prep/internal/model/machine"
	"github.com/fcos-prep/fcos-prep/pkg/users"
)

// run is the state of one run of apply.
type run struct {
	*executor
	wanted host.Wanted
	// stored is the record in the node's file. old is that record with what an unfinished run has done since.
	// Both are nil on a node that has neither.
	stored, old *record.Record
	pending     change.Pending
	// journal is nil until the first change, unless an earlier run has left it open.
	journal *journal.Journal
	// hasBegun is true from the first change on.
	hasBegun bool
	// planner is nil if Butane's sections are left out of the run. The plan is then empty.
	planner  *change.Planner
	plan     *change.Plan
	sections *sections.Update
	// made are the paths that this run has created.
	made map[string]bool
	// rewritten are the files that the plan changes.
	rewritten map[string]bool
	// labels are the SELinux labels that the policy has for the plan's paths.
	labels map[string]string
	// announced are the blockers and notes that have been logged, so that a further plan adds only new ones.
	announced map[string]bool
}

// prepare reads the node, fetches what is needed, and plans. It changes nothing.
func (r *run) prepare() error {
	r.journalled = &journalledNode{Node: r.node, run: r}
	r.made = map[string]bool{}
	r.rewritten = map[string]bool{}
	r.labels = map[string]string{}
	r.announced = map[string]bool{}
	err := r.readState()
	lacksRoot := r.options.DryRun && inspect.NeedsRoot(err)
	if err != nil && !lacksRoot {
		return err
	}
	// The plan depends on the blocked accounts, and the sections on the plan's mounts.
	if err := r.prepareSections(nil); err != nil {
		return err
	}
	if lacksRoot || r.wanted.Whole.Config.Partial {
		r.leaveOutButanesSections(lacksRoot)
		return nil
	}
	options := change.Options{
		Prune: r.options.Prune, Force: r.options.Force, CopyDirectory: r.copyDirectory(), Pending: r.pending,
		IsBlockedAccount: r.sections.BlocksAccount, IsDry: r.options.DryRun, Fetch: r.options.Fetch,
	}
	if r.journal != nil && r.journal.IsUnfinished() {
		options.Unfinished = r.journal.Places()
	}
	r.planner = change.NewPlanner(r.node, r.wanted, options)
	if r.plan, err = r.planner.Plan(r.old); err != nil {
		return fmt.Errorf("%w; nothing has been changed", err)
	}
	for _, place := range r.plan.ChangedPlaces {
		r.rewritten[place] = true
	}
	if len(r.plan.ComingMounts) > 0 {
		return r.prepareSections(r.plan.ComingMounts)
	}
	return nil
}

// readState reads what earlier runs have left: the record, an open journal, and the pending restarts.
func (r *run) readState() (err error) {
	if r.stored, err = record.Read(r.node); err != nil {
		return err
	}
	r.old = r.stored
	r.journal, err = journal.Open(r.node)
	r.pending = readPending(r.node, r.journal)
	if r.journal != nil {
		r.takeOverOpenJournal()
	}
	// A node without a record has never had a run, so a user who cannot look for a journal misses nothing.
	if r.stored == nil && inspect.NeedsRoot(err) {
		return nil
	}
	return err
}

// takeOverOpenJournal makes the work of the earlier run count as this run's own.
func (r *run) takeOverOpenJournal() {
	if r.pending.WasRebooted {
		r.journal.MayHaveBeenRead = true
	}
	if r.journal.Intended != nil {
		r.old = change.RecoverRecord(r.node, r.stored, r.journal.Intended, r.journal.IsAsLeft)
	}
	for _, place := range r.journal.MadeDirectories() {
		r.made[place] = true
	}
}

func (r *run) prepareSections(comingMounts []string) (err error) {
	options := sections.Options{
		DryRun: r.options.DryRun, Prune: r.options.Prune, Log: r.options.Log,
		ComingMounts: comingMounts, Made: r.made, Rewritten: r.rewritten, BeforeOwning: r.saveOwnership,
		Replaceable: map[string]bool{}, RecordedUsers: map[string]bool{},
	}
	old := cmp.Or(r.old, record.New())
	for _, file := range r.wanted.Files {
		if recorded, isRecorded := old.Paths[file.Path]; isRecorded {
			found, _ := host.Examine(r.node, file.Path)
			options.Replaceable[file.Path] = found.HasContentsOf(recorded.Object) || r.options.Force
		}
	}
	for _, user := range r.wanted.Plan.Accounts.Users {
		if recorded, isRecorded := old.Users[user.Name]; isRecorded {
			found, _ := users.ParseUser(r.node.LookUp(machine.Passwd, user.Name))
			hasRecordedHome := recorded.Home == "" || found.Home == recorded.Home
			hasRecordedShell := recorded.Shell == "" || found.Shell == recorded.Shell
			options.RecordedUsers[user.Name] = hasRecordedHome && hasRecordedShell
		}
	}
	r.sections, err = sections.Prepare(r.journalled, r.wanted, options)
	return err
}

// leaveOutButanesSections is for a run that cannot see all of the config, or all of the node. It would take the
// missing part for dropped, or for someone's edit.
func (r *run) leaveOutButanesSections(lacksRoot bool) {
	r.plan = &change.Plan{Record: cmp.Or(r.old, record.New()).Clone()}
	if lacksRoot {
		r.plan.LacksRoot = true
		r.plan.Notes = []host.Step{host.Note("files, units and users are left out: it takes root to read the record")}
		return
	}
	config := r.wanted.Whole.Config
	blocker := host.Blocker{
		Item: "each file, unit and user", At: config.Tree,
		Reason: "a merged config cannot be read", Cure: "make it readable from the node, or embed it",
	}
	if config.Unseen != nil {
		blocker.Reason = config.Unseen.Error()
	}
	r.plan.Blockers = []host.Blocker{blocker}
}

func (r *run) blockers() []host.Blocker { return slices.Concat(r.plan.Blockers, r.sections.Blockers()) }

// announce says what the run cannot do, before it does anything.
func (r *run) announce() {
	var notes []host.Step
	for _, blocker := range r.blockers() {
		notes = append(notes, blocker.Note())
	}
	for _, dropped := range r.plan.Dropped {
		notes = append(notes, host.Note("%s is not in the config any more; %s", dropped.Item, dropped.Cure))
	}
	for _, note := range append(notes, r.plan.Notes...) {
		if !r.announced[note.Text] {
			r.announced[note.Text] = true
			r.options.Log(note)
		}
	}
}

// conclude ends the journal, unless the run awaits confirmation, and looks at the node once more.
func (r *run) conclude() (result Result, err error) {
	result = Result{Blockers: r.blockers(), Dropped: r.plan.Dropped, LacksRoot: r.plan.LacksRoot}
	inspector := inspect.New(r.node, r.wanted)
	if r.options.DryRun {
		result.Dropped = append(result.Dropped, r.droppedBySections(inspector)...)
		return result, nil
	}
	// The journal of a guarded run stays open until Confirm.
	if r.hasBegun && r.options.Guard == nil {
		if err := r.journal.Close(); err != nil {
			return result, fmt.Errorf("the node is updated, but the undo journal cannot be closed: %w", err)
		}
	}
	scope := inspect.WholeConfig
	if r.planner == nil {
		scope = inspect.OwnSections
	}
	if result.After, err = inspector.All(scope); err == nil {
		r.sections.NoteOverrides(result.After)
	}
	return result, err
}

// droppedBySections returns what package sections leaves in force. After a real run, Result.After has that.
func (r *run) droppedBySections(inspector *inspect.Inspector) (dropped []host.Dropped) {
	add := func(item string) {
		dropped = append(dropped,
			host.Dropped{Item: item, At: r.wanted.Whole.Config.Tree, Cure: "apply --prune removes it"})
	}
	for _, file := range inspector.Dropped() {
		if !r.options.Prune && file.OutgrownBy == nil {
			add(file.Path)
		}
	}
	for _, leftover := range r.wanted.Leftovers {
		add(leftover.String())
	}
	return dropped
}
