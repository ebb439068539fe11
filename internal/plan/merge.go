package plan

import (
	"cmp"

	"github.com/fcos-prep/fcos-prep/internal/finding"
	"github.com/fcos-prep/fcos-prep/internal/input/spec"
	"github.com/fcos-prep/fcos-prep/internal/syntax/yamldoc"
)

// joinBy merges the items that have the same key, in the order of their first mention.
func joinBy[T any, K comparable](items []T, key func(T) K, merge func(into *T, more T)) []T {
	joined := make([]T, 0, len(items))
	places := make(map[K]int, len(items))
	for _, item := range items {
		if i, repeated := places[key(item)]; repeated {
			merge(&joined[i], item)
		} else {
			places[key(item)], joined = len(joined), append(joined, item)
		}
	}
	return joined
}

// merger joins two items that are about the same thing.
type merger struct {
	findings      *finding.List
	subject       string
	first, second *yamldoc.Node
}

// within returns a merger for the maps under a key of both items.
func (m merger) within(key string) merger {
	return merger{m.findings, "the " + key + " nodes of " + m.subject, m.first.Near(key), m.second.Near(key)}
}

// mergeValue takes more where into is empty, and reports a conflict where both are set and differ.
func mergeValue[T comparable](m merger, key string, into *T, more T) {
	var unset T
	if *into == unset {
		*into = more
	} else if more != unset && more != *into {
		reportConflict(m.findings, key+" of "+m.subject, m.first.Near(key), m.second.Near(key))
	}
}

// mergeOptional is mergeValue for values whose zero means something.
func mergeOptional[T comparable](m merger, key string, into **T, more *T) {
	if *into == nil {
		*into = more
	} else if more != nil && *more != **into {
		reportConflict(m.findings, key+" of "+m.subject, m.first.Near(key), m.second.Near(key))
	}
}

func mergeOwnership(m merger, into *spec.Ownership, more spec.Ownership) {
	mergeValue(m, "user", &into.User.Value, more.User.Value)
	mergeValue(m, "group", &into.Group.Value, more.Group.Value)
	mergeOptional(m, "mode", &into.Mode, more.Mode)
	into.User.At, into.Group.At = cmp.Or(into.User.At, more.User.At), cmp.Or(into.Group.At, more.Group.At)
}

func reportConflict(findings *finding.List, what string, first, second *yamldoc.Node) {
	findings.Add(finding.Conflict, second.Pos(), "two items disagree on %s", what).
		Also(first.Pos(), "the other value").Hint("remove one of the two, or make them agree")
}
