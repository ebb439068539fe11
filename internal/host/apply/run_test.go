package apply_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/fcos-prep/fcos-prep/internal/config/ignition"
	"github.com/fcos-prep/fcos-prep/internal/dev/fakenode"
	"github.com/fcos-prep/fcos-prep/internal/host"
	"github.com/fcos-prep/fcos-prep/internal/host/apply"
	"github.com/fcos-prep/fcos-prep/internal/host/journal"
	"github.com/fcos-prep/fcos-prep/internal/host/verify"
)

// command is "apply", "rollback" or "expire", with its flags.
type command []string

func (c command) has(flag string) bool     { return slices.Contains(c, flag) }
func (c command) with(flag string) command { return append(slices.Clone(c), flag) }

// outcome is what a run has said and done.
type outcome struct {
	apply.Result
	err error
	// lines are the steps, among the programs that they run.
	lines        []string
	steps        []host.Step
	operations   []host.Operation
	timesGuarded int
}

// run runs a command. If there is a hook, that is called before each operation, and can make it fail.
func (s *story) run(node *fakenode.Node, c command, hook func(host.Operation) error) *outcome {
	done := new(outcome)
	node.Before = func(operation host.Operation) error {
		done.note(operation)
		s.checkOperation(node, operation)
		if hook == nil {
			return nil
		}
		return hook(operation)
	}
	options := s.optionsFor(node, c, done)
	switch c[0] {
	case "apply":
		done.Result, done.err = apply.Run(node, s.wantedOn(node), options)
	case "rollback":
		done.Result, done.err = apply.Rollback(node, s.system(), options)
	case "expire":
		var isUndone bool
		isUndone, done.err = apply.UndoUnconfirmed(node, s.system(), options.Log)
		done.lines = append(done.lines, fmt.Sprint("undone: ", isUndone))
	}
	node.Before = nil
	if node.IsLocked || node.AreAccountsLocked {
		s.Errorf("%s keeps a lock", c)
	}
	s.checkWords(done)
	return done
}

func (s *story) optionsFor(node *fakenode.Node, c command, done *outcome) apply.Options {
	options := apply.Options{
		DryRun: c.has("--dry-run"), Prune: c.has("--prune"), Force: c.has("--force"), NoRestart: c.has("--no-restart"),
		Log: func(step host.Step) {
			done.steps = append(done.steps, step)
			done.lines = append(done.lines, describeStep(step))
		},
		Fetch: func(text ignition.Text) (string, error) {
			done.lines = append(done.lines, "    (fetch "+text.URL+")")
			return s.fetch(node, text)
		},
	}
	if c.has("--guard") || c.has("--failing-guard") {
		options.Guard = func() error {
			done.timesGuarded++
			done.lines = append(done.lines, "    (guard)")
			if c.has("--failing-guard") {
				return errors.New("the guard cannot be armed")
			}
			return nil
		}
	}
	return options
}

func (o *outcome) note(operation host.Operation) {
	o.operations = append(o.operations, operation)
	switch operation.(type) {
	case host.Run, host.Pause:
		o.lines = append(o.lines, "    "+describeOperation(operation))
	}
}

// errorLines returns a line for the run's error, if it has one.
func (o *outcome) errorLines() []string {
	if o.err == nil {
		return nil
	}
	return []string{"error: " + o.err.Error()}
}

// changes returns the steps that are no notes.
func (o *outcome) changes() (texts []string) {
	for _, step := range o.steps {
		if !step.IsNote {
			texts = append(texts, withoutRunIDs(describeStep(step)))
		}
	}
	return texts
}

// describeStep adds the verb and the subject, unless the text starts with them.
func describeStep(step host.Step) string {
	short := string(step.Verb) + " " + step.Subject
	switch {
	case step.IsNote:
		return "note: " + step.Text
	case step.Text == short || strings.HasPrefix(step.Text, short+", "):
		return step.Text
	}
	return step.Text + " [" + short + "]"
}

func describeOperation(operation host.Operation) string {
	switch op := operation.(type) {
	case host.Run:
		text := op.User + "$ " + strings.Join(op.Command, " ")
		if op.Input != "" && op.Command[0] != "bash" {
			text += " <<< " + oneLine(op.Input)
		}
		return text
	case host.Put:
		return "put " + op.Path
	case host.Write:
		return "write " + op.Path
	case host.Unlink:
		return "unlink " + op.Path
	case host.Pause:
		return fmt.Sprintf("(pause %v)", op.For)
	}
	text := fmt.Sprintf("%T%v", operation, operation)
	return strings.ToLower(strings.NewReplacer("host.", "", "{", " ", "}", "").Replace(text))
}

var errInjected = errors.New("input/output error")

// showRun runs a command on the story's node, prints what comes of it, and checks its properties.
func (s *story) showRun(c command) {
	before := s.node.Clone()
	var killed *fakenode.Node
	done := s.run(s.node, c, func(operation host.Operation) error {
		isNamed := func(start string) bool {
			return start != "" && strings.HasPrefix(describeOperation(operation), start)
		}
		for i, line := range s.next.meanwhile {
			if isNamed(line[0]) {
				s.byHand(s.node, line[1:])
				s.next.meanwhile[i] = []string{""}
			}
		}
		if killed == nil && isNamed(s.next.killedAt) {
			killed = s.node.Clone()
			killed.Interrupt(operation)
		}
		if slices.ContainsFunc(s.next.failing, isNamed) {
			return errInjected
		}
		return nil
	})
	if done.timesGuarded > 0 {
		s.guarded = append(s.guarded, apply.Unconfirmed(s.node))
	}
	if killed != nil {
		s.node = killed
		s.print("(killed at: %s)", s.next.killedAt)
	} else {
		s.showOutcome(done)
	}
	for _, line := range differences(factsOf(before), factsOf(s.node), isShown) {
		s.print("%s", line)
	}
	if open, _ := journal.Open(s.node); open != nil {
		s.print("the journal is open; unconfirmed: %v", apply.Unconfirmed(s.node) != "")
	}
	if (killed == nil) != (s.next.killedAt == "") {
		s.Errorf("no operation starts with %q", s.next.killedAt)
	}
	isDisturbed := killed != nil || len(s.next.failing) > 0 || len(s.next.meanwhile) > 0
	if !isDisturbed && !s.node.IsUnprivileged && !c.has("--dry-run") {
		(&trial{s, c, before, s.node, done}).checkProperties()
	}
}

func (s *story) showOutcome(done *outcome) {
	for _, line := range done.lines {
		s.print("%s", line)
	}
	if done.err != nil {
		s.print("error: %v", done.err)
	}
	for _, blocker := range done.Blockers {
		line := 0
		if blocker.At != nil {
			line = blocker.At.Pos().Line
		}
		s.print("blocked at line %d: %s", line, blocker.Item)
	}
	for _, dropped := range done.Dropped {
		s.print("dropped at line %d: %s", dropped.At.Pos().Line, dropped.Item)
	}
	var differing []string
	for _, check := range verify.AfterApply(nil, done.After) {
		if check.Status == verify.Differs {
			differing = append(differing, check.Subject)
		}
	}
	if len(differing) > 0 {
		s.print("differs: %s", strings.Join(slices.Compact(differing), "; "))
	}
	if done.timesGuarded > 1 {
		s.Errorf("the guard was armed %d times", done.timesGuarded)
	}
	if done.timesGuarded > 0 && apply.Unconfirmed(s.node) != "" {
		s.print("it awaits confirmation")
	}
}
