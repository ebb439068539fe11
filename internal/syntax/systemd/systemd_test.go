package systemd

import (
	"path"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestParse(t *testing.T) {
	got := Parse("# comment\r\n[Unit]\r\n After = a \\\n; skipped\n  b\nnot a setting\n[Mount]\nWhere=/a\\\\\nWhat=\\")
	want := []Setting{
		{Section: "Unit", Key: "After", Value: "a  b", Line: 3, SectionLine: 2},
		{Section: "Mount", Key: "Where", Value: `/a\\`, Line: 8, SectionLine: 7},
		{Section: "Mount", Key: "What", Line: 9, SectionLine: 7},
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestQuoting(t *testing.T) {
	for text, want := range map[string]string{"/a": "/a", "": `""`, ";": `";"`, `a "b" \c`: `"a \"b\" \\c"`,
		"%h$A": "%%h$$A"} {
		if got, err := Argument(text); got != want || err != nil {
			t.Errorf("Argument(%q) = %q, %v; want %q", text, got, err, want)
		}
	}
	for _, text := range []string{"a\nb", `a\`, "a ", "a\x00", "\xff", "a\uffff", "/${a}", "/$$"} {
		if got, err := MountPath(text); err == nil {
			t.Errorf("MountPath(%q) = %q", text, got)
		}
	}
}

func FuzzQuotedTextStaysOneValue(f *testing.F) {
	f.Add(`/a b "c" 'd' \e %f $g`)
	f.Add("a\n[Service]")
	f.Fuzz(func(t *testing.T, text string) {
		settingOf := func(value string) string {
			settings := Parse("[A]\nKey=" + value + "\nNext=1\n")
			if len(settings) != 2 {
				t.Fatalf("%q gives the settings %v", value, settings)
			}
			return settings[0].Value
		}
		if value, err := MountPath(text); err == nil {
			if got, ok := Literal(settingOf(value)); !ok || got != text {
				t.Errorf("%q is read back as %q", text, got)
			}
		}
		if argument, err := Argument(text); err == nil {
			want := strings.NewReplacer("%", "%%", "$", "$$").Replace(text)
			if got := Words(settingOf("program " + argument)); !slices.Equal(got, []string{"program", want}) {
				t.Errorf("%q is read back as %q", text, got)
			}
		}
		if _, err := Value(text); err == nil && len(text) < 50 {
			clean := path.Clean("/" + text)
			if name, err := ParseUnitName(string(PathUnit(clean, Mount))); err != nil || name.Path() != clean {
				t.Errorf("the unit of %q is %q: %v", clean, name, err)
			}
		}
		for _, setting := range Parse(text) {
			if setting.Line < 1 || setting.Line > strings.Count(text, "\n")+1 {
				t.Errorf("%+v is on no line of %q", setting, text)
			}
		}
	})
}
