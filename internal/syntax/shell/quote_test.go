//go:build unix

package shell

import (
	"os/exec"
	"slices"
	"strings"
	"testing"
)

func FuzzTheShellReadsQuotedTextBack(f *testing.F) {
	for _, text := range []string{"", "plain-word", "a b", `'"\`, `'\'`, `\'\''`, "$(echo a) `echo b` ~ * #", "a\nb"} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		text = strings.ReplaceAll(text, "\x00", "") // no argument can hold one
		if words := Unquote("a " + Quote(text) + " b"); !slices.Equal(words, []string{"a", text, "b"}) {
			t.Errorf("%q is unquoted as %q", text, words)
		}
		got, err := exec.Command("sh", "-c", "printf '<%s>' "+Quote(text)).Output()
		if err != nil || string(got) != "<"+text+">" {
			t.Errorf("%q is read back as %q: %v", text, got, err)
		}
	})
}
