package host

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strconv"
	"strings"

	"github.com/fcos-prep/fcos-prep/internal/config/ignition"
	"github.com/fcos-prep/fcos-prep/internal/model/machine"
	"github.com/fcos-prep/fcos-prep/pkg/users"
)

// declaredAccount checks that an account is there, or gone, and returns its line if there is more to check.
func (v *verifier) declaredAccount(database machine.Database, name string, origin ignition.Origin,
	isDeleted bool) (subject, string) {
	editors := []string{"usermod", "userdel", "groupmod", "groupdel", "gpasswd", "chsh", "passwd", "chage"}
	s := v.about(database.Noun()+" "+name, origin.At).
		excusedIf(v.Whole.RunsOn(editors, name) || v.Whole.RunsOn([]string{"chpasswd"}), byOwnCommand)
	line := v.node.LookUp(database, name)
	if isDeleted {
		s.holds(line == "", aspectExists, "no such "+database.Noun(), "one")
		return s, ""
	}
	s.holds(line != "", aspectExists, "a "+database.Noun(), "none")
	return s, line
}

func (v *verifier) declaredGroup(group ignition.Group) {
	s, line := v.declaredAccount(machine.Group, group.Name, group.Origin, group.Deleted)
	if found, err := users.ParseGroup(line); err == nil && group.GID != nil {
		s.equal(aspectEntry, "gid "+strconv.Itoa(*group.GID), "gid "+found.GID.String())
	}
}

func (v *verifier) declaredUser(user *ignition.User) {
	s, line := v.declaredAccount(machine.Passwd, user.Name, user.Origin, user.Deleted)
	found, err := users.ParseUser(line)
	if err != nil {
		return
	}
	field := func(name, wanted, have string) {
		if wanted != "" {
			s.equal(aspectEntry, name+" "+wanted, name+" "+have)
		}
	}
	field("uid", ownerName(ignition.Owner{ID: user.UID}, ""), found.UID.String())
	field("home", user.Home, found.Home)
	field("shell", user.Shell, found.Shell)
	field("comment", user.Gecos, found.Comment)
	field("group", user.PrimaryGroup, v.nameIfSame(machine.Group, user.PrimaryGroup, found.GID))
	groups := v.node.GroupsOf(user.Name)
	for _, group := range user.Groups {
		_, gid, known := v.lookUp(machine.Group, group)
		s.holds(known && slices.Contains(groups, gid.String()), aspectMembership, "in group "+group, "not a member")
	}
	if user.PasswordHash != nil {
		s.password(user.Name, *user.PasswordHash)
	}
	if len(user.SSHKeys) > 0 {
		s.keys(found.Home, user.SSHKeys)
	}
}

func (s subject) password(name, hash string) {
	const expected = "the config's"
	lines, err := s.linesFor("/etc/shadow", name)
	if err != nil {
		s.failed(aspectPassword, expected, err)
		return
	}
	// For an empty hash Ignition locks the password.
	same := len(lines) > 0 && strings.Split(lines[0], ":")[1] == cmp.Or(hash, "*")
	s.holds(same, aspectPassword, expected, "another")
}

// keys looks in both files that Ignition may be built to write.
func (s subject) keys(home string, keys []ignition.Text) {
	var written, found strings.Builder
	for _, key := range keys {
		written.WriteString(key.Data + "\n")
	}
	expected := fmt.Sprintf("all %d authorized", len(keys))
	for _, file := range []string{home + "/.ssh/authorized_keys.d/ignition", home + "/.ssh/authorized_keys"} {
		// Its user could put a pipe there, which would never end.
		info, err := s.node.Stat(file)
		if err == nil && info.Type.IsRegular() {
			var text string
			text, err = s.node.ReadFile(file)
			found.WriteString(text + "\n")
		}
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			s.failed(aspectKeys, expected, err)
			return
		}
	}
	missing := missingLines(written.String(), found.String(), false)
	s.excusedIf(s.Whole.ChangeTo(s.Whole.Resolve(home+"/.ssh/authorized_keys.d/ignition")) == machine.Rewritten,
		byOwnCommand).
		holds(missing == 0, aspectKeys, expected, fmt.Sprintf("%d missing", missing))
}
