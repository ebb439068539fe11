package ordering

import (
	"cmp"
	"slices"

	"github.com/fcos-prep/fcos-prep/internal/model/graph"
	"github.com/fcos-prep/fcos-prep/internal/syntax/systemd"
	"github.com/fcos-prep/fcos-prep/pkg/diag"
)

// Cycle is a ring of units, each of which waits for the next.
type Cycle struct {
	Steps []Step
	// Certain says that every member is part of every boot.
	Certain bool
}

// Step is a member of a cycle. At is where its wait for the next is written, if it is.
type Step struct {
	Unit systemd.UnitName
	At   diag.Position
}

// Cycles returns one cycle of each tangle of units. Its first step has a place in the config.
func (b *Boot) Cycles() []Cycle {
	mayBeQueued := func(u *unit) bool { return u.queued || u.isStock() }
	if len(b.cyclesAmong(mayBeQueued, map[*unit]bool{})) == 0 {
		return nil
	}
	reported := map[*unit]bool{}
	cycles := b.cyclesAmong(func(u *unit) bool { return u.queued }, reported)
	for i := range cycles {
		cycles[i].Certain = true
	}
	return append(cycles, b.cyclesAmong(mayBeQueued, reported)...)
}

// cyclesAmong looks only at some units, because systemd orders only those that it starts.
func (b *Boot) cyclesAmong(counts func(*unit) bool, reported map[*unit]bool) []Cycle {
	waits := make(graph.Graph, len(b.units))
	for _, u := range b.units {
		for _, w := range u.after {
			if counts(u) && counts(w.on) {
				waits[u.index] = append(waits[u.index], w.on.index)
			}
		}
	}
	var cycles []Cycle
	components, componentOf := waits.Components()
	for _, members := range components {
		if len(members) < 2 || slices.ContainsFunc(members, func(i int) bool { return reported[b.units[i]] }) {
			continue
		}
		from, culprit := b.culprit(members, componentOf)
		cycle := Cycle{Steps: []Step{{from.name, cmp.Or(culprit.at, from.place(), culprit.on.place())}}}
		path := waits.Path(culprit.on.index, from.index, componentOf)
		for i, index := range path[:len(path)-1] {
			u := b.units[index]
			next := slices.IndexFunc(u.after, func(w wait) bool { return w.on.index == path[i+1] })
			cycle.Steps = append(cycle.Steps, Step{u.name, u.after[next].at})
		}
		cycles = append(cycles, cycle)
		for _, index := range members {
			reported[b.units[index]] = true
		}
	}
	return cycles
}

// place returns where the config names the unit, if it does.
func (u *unit) place() diag.Position {
	if u.source == nil {
		return diag.Position{}
	}
	return u.source.At.Near("name", "path").Pos()
}

// culprit picks the ordering within a tangle that is most likely the mistake.
func (b *Boot) culprit(members, componentOf []int) (*unit, wait) {
	var from *unit
	var culprit wait
	best := -1
	for _, index := range members {
		for _, w := range b.units[index].after {
			score := 0
			if w.at.Line > 0 {
				score = 2 + int(w.cause)
			} else if b.units[index].place().Line > 0 {
				score = 1
			}
			if componentOf[w.on.index] == componentOf[index] && score > best {
				from, culprit, best = b.units[index], w, score
			}
		}
	}
	return from, culprit
}
