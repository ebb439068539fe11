package verify

import (
	"fmt"

	"github.com/fcos-prep/fcos-prep/internal/host/inspect"
)

func (r *report) aboutPasswd(account inspect.PasswdAccount) subject {
	return r.about(account.Database.Noun()+" "+account.Name, account.At).excusedBy(account.Excuse)
}

func (r *report) passwdAccount(account inspect.PasswdAccount) {
	s := r.aboutPasswd(account)
	if account.Exists.Wanted {
		s.holds(account.Exists.Found, aspectExists, "a "+account.Database.Noun(), "none")
	} else {
		s.holds(!account.Exists.Found, aspectExists, "no such "+account.Database.Noun(), "one")
	}
	addValue(s, aspectEntry, account.Database.IDName()+" ", account.ID)
}

func (r *report) passwdUser(user inspect.PasswdUser) {
	r.passwdAccount(user.PasswdAccount)
	s := r.aboutPasswd(user.PasswdAccount)
	addValue(s, aspectEntry, "home ", user.Home)
	addValue(s, aspectEntry, "shell ", user.Shell)
	addValue(s, aspectEntry, "comment ", user.Comment)
	if group := user.PrimaryGroup; group != nil {
		s.holds(group.Matches, aspectEntry, "group "+group.Wanted, "group "+group.DescribeFound())
	}
	for _, group := range user.Groups {
		s.holds(group.IsMember, aspectMembership, "in group "+group.Name, "not a member")
	}
	if user.Password != nil {
		s.password(user.Password)
	}
	if user.SSHKeys != nil {
		s.sshKeys(user.SSHKeys)
	}
}

func (s subject) password(password *inspect.Password) {
	const expected = "the config's"
	if password.Err != nil {
		s.failed(aspectPassword, expected, password.Err)
		return
	}
	s.holds(password.Matches, aspectPassword, expected, "another")
}

func (s subject) sshKeys(keys *inspect.SSHKeys) {
	expected := fmt.Sprintf("all %d authorized", keys.Wanted)
	if keys.Err != nil {
		s.failed(aspectKeys, expected, keys.Err)
		return
	}
	s.excusedBy(keys.Excuse).holds(keys.Missing == 0, aspectKeys, expected, fmt.Sprintf("%d missing", keys.Missing))
}
