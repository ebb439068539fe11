package host

import "testing"

func TestAPasswordWithASlashIsHidden(t *testing.T) {
	for source, want := range map[string]string{
		"//u:a/b@host/share": "//u:(hidden)@host/share", "https://u:1/b@host": "https://u:(hidden)@host",
	} {
		if got := hide(source); got != want {
			t.Errorf("%s is shown as %s, want %s", source, got, want)
		}
	}
}
