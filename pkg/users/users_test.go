package users_test

import (
	"fmt"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/fcos-prep/fcos-prep/pkg/users"
)

func ExampleUserConflicts() {
	vendor, _ := users.ParseUser("nfsnobody:x:65534:65534::/var/lib/nfs:/sbin/nologin")
	all := []users.User{vendor, {Name: "nobody", UID: 65534}}
	for _, conflict := range users.UserConflicts(all) {
		fmt.Println(all[conflict.Second].Name, "has the uid of", all[conflict.First].Name)
	}
	// Output: nobody has the uid of nfsnobody
}

func TestParse(t *testing.T) {
	user, err := users.ParseUser("nobody:x:99:98:Kernel Overflow User:/:/sbin/nologin")
	if want := (users.User{Name: "nobody", Password: "x", UID: 99, GID: 98, Comment: "Kernel Overflow User", Home: "/",
		Shell: "/sbin/nologin"}); err != nil || user != want {
		t.Errorf("got %+v, %v", user, err)
	}
	group, err := users.ParseGroup("video:x:27:root,core")
	if want := (users.Group{Name: "video", Password: "x", GID: 27, Members: []string{"root", "core"}}); err != nil ||
		!cmp.Equal(group, want) {
		t.Errorf("got %+v, %v", group, err)
	}
	for _, line := range []string{"", "a:x:1", "a:x:1::", "a:x:-1:", "a:x:4294967295:", ":x:1:", "a b:x:1:",
		"a:x:1:b\n"} {
		if group, err := users.ParseGroup(line); err == nil {
			t.Errorf("%q is read as %+v", line, group)
		}
	}
}

func TestTextCannotStartAnotherFieldOrLine(t *testing.T) {
	for _, comment := range []string{"a:b", "a\nroot::0:0::/:"} {
		if line, err := (users.User{Name: "a", Comment: comment}).Line(); err == nil {
			t.Errorf("got %q", line)
		}
	}
	if line, err := (users.Group{Name: "a", Members: []string{"b,root"}}).Line(); err == nil {
		t.Errorf("got %q", line)
	}
}

func TestGroupConflicts(t *testing.T) {
	got := users.GroupConflicts([]users.Group{
		{Name: "a", GID: 1}, {Name: "b", GID: 2}, {Name: "a", GID: 1}, {Name: "a", GID: 2}, {Name: "c", GID: 3},
	})
	want := []users.Conflict{
		{First: 0, Second: 2, SameName: true, SameID: true}, {First: 0, Second: 3, SameName: true},
		{First: 1, Second: 3, SameID: true},
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func FuzzLinesSurviveARoundTrip(f *testing.F) {
	f.Add("nobody:x:099:99:Kernel Overflow User:/:/sbin/nologin")
	f.Add("video:x:27:root,,core")
	f.Fuzz(func(t *testing.T, line string) {
		if user, err := users.ParseUser(line); err == nil {
			written, writeErr := user.Line()
			if again, err := users.ParseUser(written); writeErr != nil || err != nil || again != user {
				t.Errorf("%+v is written as %q (%v) and read as %+v (%v)", user, written, writeErr, again, err)
			}
		}
		if group, err := users.ParseGroup(line); err == nil {
			written, writeErr := group.Line()
			if again, err := users.ParseGroup(written); writeErr != nil || err != nil || !cmp.Equal(again, group) {
				t.Errorf("%+v is written as %q (%v) and read as %+v (%v)", group, written, writeErr, again, err)
			}
		}
	})
}
