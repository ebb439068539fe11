package homes

import (
	"math/rand/v2"
	"slices"
	"testing"
)

func TestTheTreeFindsTheFirstOverlap(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 500 {
		ranges := make([]idRange, random.IntN(20))
		for i := range ranges {
			start := random.Uint64N(60)
			ranges[i] = idRange{user: "abc"[:random.IntN(3)], start: start, end: start + random.Uint64N(10), order: i}
		}
		tree := newRangeTree(ranges)
		for i, r := range ranges {
			want := slices.IndexFunc(ranges[:i], func(other idRange) bool {
				return other.user != r.user && r.start < other.end && other.start < r.end
			})
			if want < 0 {
				want = i
			}
			if got := tree.firstOverlap(r, i); got != want {
				t.Fatalf("range %d of %v: got %d, want %d", i, ranges, got, want)
			}
		}
	}
}
