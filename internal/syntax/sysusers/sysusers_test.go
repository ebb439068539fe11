package sysusers

import (
	"slices"
	"testing"
)

func TestParse(t *testing.T) {
	got := Parse("# a\n\nu! app 800:web \"The app\" /var/lib/app\n  u other - - -\ng web\nm app video\n")
	want := []Entry{
		{User, "app", "800:web", "/var/lib/app"}, {User, "other", "-", ""}, {Group, "web", "", ""},
		{Membership, "app", "video", ""},
	}
	if !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}
