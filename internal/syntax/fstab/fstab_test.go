package fstab

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestParse(t *testing.T) {
	got := Parse(" # a /b\r\n\nalone\nh:/a\\040b\t/c\\134 nfs ro,x=1,x=2 0 0\r\nd /e")
	want := []Entry{{4, "h:/a b", `/c\`, "nfs", []string{"ro", "x=1", "x=2"}}, {5, "d", "/e", "", []string{""}}}
	if diff := cmp.Diff(want, got) + cmp.Diff([]string{"1", "2"}, got[0].Values("x")); diff != "" {
		t.Error(diff)
	}
}

func FuzzEntriesAreOnALine(f *testing.F) {
	f.Add("a /b c d 0 0\n#\n")
	f.Fuzz(func(t *testing.T, text string) {
		for _, entry := range Parse(text) {
			if entry.Line > strings.Count(text, "\n")+1 || entry.Source == "" || entry.Target == "" {
				t.Errorf("%q gives %+v", text, entry)
			}
		}
	})
}
