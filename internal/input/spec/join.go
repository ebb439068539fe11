package spec

import (
	"cmp"

	"github.com/fcos-prep/fcos-prep/internal/finding"
	"github.com/fcos-prep/fcos-prep/internal/syntax/yamldoc"
)

// joiner joins two items that are about the same thing.
type joiner struct {
	findings *finding.List
	// subject names that thing in a message.
	subject       string
	first, second *yamldoc.Node
}

// joinRule says what becomes of a key when two items are joined. Every key is declared with one.
type joinRule[T any] func(j joiner, key string, into *T, more T)

// identifies is for a key that makes two items the same, so that it has nothing to join.
func identifies[T any](joiner, string, *T, T) {}

// unite is for a list, which gets the items of both.
func unite[T any](_ joiner, _ string, into *[]T, more []T) { *into = append(*into, more...) }

// agree is for a value that either item may leave out, but on which two cannot differ.
func agree[T comparable](j joiner, key string, into *T, more T) {
	var unset T
	if *into == unset {
		*into = more
	} else if more != unset && more != *into {
		j.conflict(key)
	}
}

// agreeIfSet is agree for a value whose zero means something.
func agreeIfSet[T comparable](j joiner, key string, into **T, more *T) {
	if *into == nil {
		*into = more
	} else if more != nil && *more != **into {
		j.conflict(key)
	}
}

// agreeLocated is agree for a value that keeps its place.
func agreeLocated[T comparable](j joiner, key string, into *Located[T], more Located[T]) {
	agree(j, key, &into.Value, more.Value)
	into.At = cmp.Or(into.At, more.At)
}

// keyByKey is the rule for a map: each of its keys follows its own rule.
func (k keys[S]) keyByKey(j joiner, _ string, into *S, more S) {
	for _, f := range k {
		f.join(j, into, &more)
	}
}

func (j joiner) conflict(key string) {
	ReportConflict(j.findings, key+" of "+j.subject, j.first.Near(key), j.second.Near(key))
}

// ReportConflict names both places that say different things about what.
func ReportConflict(findings *finding.List, what string, first, second *yamldoc.Node) {
	findings.Add(finding.Conflict, second.Pos(), "two items disagree on %s", what).
		Also(first.Pos(), "the other value").Hint("%s", finding.ConflictHint(first.Pos(), second.Pos()))
}

// JoinBy joins the items that have the same identity, in the order of their first mention.
func JoinBy[T any](items []T, identity func(T) string, join func(into *T, more T)) []T {
	joined := make([]T, 0, len(items))
	indexOf := make(map[string]int, len(items))
	for _, item := range items {
		if i, repeated := indexOf[identity(item)]; repeated {
			join(&joined[i], item)
		} else {
			indexOf[identity(item)], joined = len(joined), append(joined, item)
		}
	}
	return joined
}
