package pipeline

import "testing"

func TestAWordHasNoLetterOrDigitNextToIt(t *testing.T) {
	for _, each := range []struct {
		text, word string
		want       bool
	}{
		{"192.0.2.1", "1", true},
		{"192.0.2.11", "1", false},
		{"abab", "ab", false},
		{"éab", "ab", false},
		{"11.1.1", "1.1", true},
		{"a", "", false},
	} {
		if got := hasWord(each.text, each.word); got != each.want {
			t.Errorf("%q in %q: got %v", each.word, each.text, got)
		}
	}
}
