package shell

import (
	"fmt"
	"slices"
	"strings"
	"testing"
)

func TestCallsSayWhetherTheyAreSureToRun(t *testing.T) {
	script, fault := Parse(`a "b c" 'd'$e /f/*.g >/h && i
[ -e j ] && k
l || m
if n; then o; fi
p() { q; }
for r in s; do t; done`)
	var got []string
	for _, call := range script.Calls {
		got = append(got, fmt.Sprint(call.Line, call.Words, call.Outputs, call.Guarded))
	}
	want := []string{
		"1 [a b c d$? /f/$?] [/h] false", "1 [i] [] false", "2 [[ -e j ]] [] true", "2 [k] [] true", "3 [l] [] true",
		"3 [m] [] true", "4 [n] [] true", "4 [o] [] true", "5 [q] [] true", "6 [t] [] false",
	}
	if fault != nil || !slices.Equal(got, want) || !slices.Equal(script.Variables, []string{"r"}) {
		t.Errorf("got %q, %q, %v", got, script.Variables, fault)
	}
}

func TestAScriptPastTheLimitsCountsAsEmpty(t *testing.T) {
	for _, text := range []string{strings.Repeat("$(", 50_000), strings.Repeat("if ", 50_000),
		strings.Repeat("a\n", maxSize)} {
		if script, fault := Parse(text); fault != nil || len(script.Calls) > 0 {
			t.Errorf("%.10q... gives %d calls and %v", text, len(script.Calls), fault)
		}
	}
}
