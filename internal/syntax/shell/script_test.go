package shell

import (
	"fmt"
	"maps"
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

func TestNamesTellAScriptsOwnVariables(t *testing.T) {
	names := NamesOf(`a=1; export b=2 no1; f() { local c; }
for d in 1; do read -r -p no2 e f; done
no3=1 program; no4="${no4}"; g="${g}/${a}"
for ((h = 0; h < 1; h++)); do mapfile -t i; getopts no5 j; printf -v k no6; done
echo '${no7}' $no8 "${b}" # ${no9}`)
	if got := strings.Join(slices.Sorted(maps.Keys(names.Assigned)), ""); got != "abcdefghijk" {
		t.Errorf("the assigned names are %s", got)
	}
	if want := []Use{{"a", 3}, {"b", 5}}; !slices.Equal(names.Uses, want) || names.Assigned["e"] != 2 {
		t.Errorf("got %+v", names)
	}
}
