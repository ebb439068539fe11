package allow

import (
	"strings"
	"testing"
	"time"
)

func TestManyComments(t *testing.T) {
	const count = 200_000
	const comment = "# fcos-prep: allow conflict\n"
	for name, test := range map[string]struct {
		text string
		// first and last are the lines that the last comment covers.
		first, last int
	}{
		"all above one key":       {strings.Repeat(comment, count) + "a: 1", count + 1, count + 1},
		"on each key of an item":  {"- a: 1\n" + strings.Repeat("  b: 1 "+comment, count), 1, count + 1},
		"on each line of a block": {"a: |\n" + strings.Repeat("  true "+comment, count), count + 1, count + 1},
	} {
		t.Run(name, func(t *testing.T) {
			done := make(chan []Comment, 1)
			go func() { done <- Comments(test.text) }()
			select {
			case comments := <-done:
				if got := comments[count-1]; got.First != test.first || got.Last != test.last {
					t.Errorf("it covers lines %d to %d, want %d to %d", got.First, got.Last, test.first, test.last)
				}
			case <-time.After(20 * time.Second):
				t.Fatal("the time grows faster than the text")
			}
		})
	}
}
