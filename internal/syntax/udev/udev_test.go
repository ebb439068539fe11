package udev

import (
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestParse(t *testing.T) {
	got := Parse("# comment\n\nKERNEL == \"a\",\\\r\n ATTR{b/c}:=e\"\\\\\" RUN+=\"say \\\"d\\\"\",\n")
	want := []Rule{
		{
			Line: 3, Tokens: []Token{
				{"KERNEL", "", Equal, "a"}, {"ATTR", "b/c", AssignFinal, `\\`}, {"RUN", "", Add, `say "d"`},
			},
		},
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
	for _, line := range []string{`KERNEL`, `KERNEL==a`, `KERNEL=="a`, `ATTR{a="b"`, `="a"`, `KERNEL=="a" # comment`,
		`KERNEL~"a"`} {
		if rules := Parse(line); len(rules) != 1 || rules[0].Err == nil {
			t.Errorf("%s is read as %v", line, rules)
		}
	}
}

func FuzzQuotedTextStaysOneValue(f *testing.F) {
	f.Add(`video", RUN+="/bin/sh`)
	f.Add("KERNEL==\"a\", \\\n MODE=\"0660\"")
	f.Fuzz(func(t *testing.T, text string) {
		if quoted, err := Quote(text); err == nil {
			if rules := Parse("GROUP=" + quoted); len(rules) != 1 ||
				!slices.Equal(rules[0].Tokens, []Token{{"GROUP", "", Assign, text}}) {
				t.Errorf("%q is read back as %v", text, rules)
			}
		}
		for _, rule := range Parse(text) {
			if rule.Line < 1 || rule.Line > strings.Count(text, "\n")+1 {
				t.Errorf("%+v is on no line of %q", rule, text)
			}
		}
	})
}
