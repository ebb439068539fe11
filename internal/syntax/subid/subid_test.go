package subid

import (
	"slices"
	"testing"
)

func TestParseSkipsWhatIsNoRange(t *testing.T) {
	got := Parse("core:100000:65536\n\n# a\napp:1\napp:x:1\napp:4294967296:1\n800:200000:1:more")
	if want := []Range{{"core", 100000, 65536}, {"800", 200000, 1}}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestOverlaps(t *testing.T) {
	own := Range{First: 100, Count: 10}
	for other, want := range map[Range]bool{
		{First: 90, Count: 10}: false, {First: 91, Count: 10}: true, {First: 109, Count: 2}: true,
		{First: 110, Count: 2}: false, {First: 105, Count: 1}: false,
	} {
		if own.Overlaps(other) != want || other.Overlaps(own) != want {
			t.Errorf("%v and %v: want %t", own, other, want)
		}
	}
}
