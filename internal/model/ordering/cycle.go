package ordering

import (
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

// Cycles returns one cycle of each tangle of units. Its first step is written in the config.
func (b *Boot) Cycles() []Cycle {
	reported := map[*unit]bool{}
	cycles := b.cyclesAmong(func(u *unit) bool { return u.started }, reported)
	for i := range cycles {
		cycles[i].Certain = true
	}
	return append(cycles, b.cyclesAmong(func(u *unit) bool { return u.started || u.stock && !u.masked }, reported)...)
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
		cycle := Cycle{Steps: []Step{{from.name, culprit.at}}}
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

// culprit picks the ordering within a tangle that is most likely the mistake.
func (b *Boot) culprit(members, componentOf []int) (*unit, wait) {
	var from *unit
	var culprit wait
	best := -1
	for _, index := range members {
		for _, w := range b.units[index].after {
			score := 0
			if w.isAfter {
				score = 2
			} else if w.at.Line > 0 {
				score = 1
			}
			if componentOf[w.on.index] == componentOf[index] && score > best {
				from, culprit, best = b.units[index], w, score
			}
		}
	}
	return from, culprit
}
