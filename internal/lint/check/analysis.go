package check

import (
	"fmt"
	"slices"
)

// Analysis is something that checks need to know about the machine, such as an index. It is computed when a check
// first asks for it, and at most once in a run. An analysis reports nothing.
type Analysis[T any] struct {
	// Requires are the other analyses that Compute uses.
	Requires []Requirement
	Compute  func(*Pass) T
}

// Requirement is a pointer to an [Analysis] with a result of any type.
type Requirement interface{ isAnalysis() }

func (*Analysis[T]) isAnalysis() {}

// Of returns the result of the analysis for the pass's machine. Other checks get the same value.
// It panics if the running check or analysis does not list this one under Requires.
func (a *Analysis[T]) Of(p *Pass) T {
	if !slices.Contains(p.running.Requires, Requirement(a)) {
		panic(fmt.Sprintf("a %T is used, but is not in Requires", a))
	}
	result, done := p.results[a].(T)
	if !done {
		result = a.Compute(&Pass{Machine: p.Machine, running: &Check{Requires: a.Requires}, results: p.results})
		p.results[a] = result
	}
	return result
}
