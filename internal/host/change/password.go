package change

import (
	"cmp"
	"strings"

	"github.com/fcos-prep/fcos-prep/internal/host"
	"github.com/fcos-prep/fcos-prep/internal/model/machine"
)

// hashOfPassword returns what the record keeps of a password's hash, or "" if the config sets none.
func hashOfPassword(hash string) string {
	if hash == "" {
		return ""
	}
	return host.HashOf(hash)
}

// isNoPassword reports whether the field of a shadow file holds only a mark such as * or !locked, and no hash.
func isNoPassword(field string) bool {
	const shortestHash = 13
	return len(field) < shortestHash && !strings.Contains(field, "$")
}

// planPassword gives an account a password's hash or, for "", takes away the password that the record has.
// A password that someone has set on the node is an edit.
func (p *planning) planPassword(database machine.Database, name, wanted, recorded string) error {
	if wanted == "" && recorded == "" {
		return nil
	}
	if p.accounts.passwordErr != nil {
		return p.accounts.passwordErr
	}
	found := p.accounts.passwords[accountKey{database, name}]
	isAsRecorded := hashOfPassword(found) == recorded || (recorded == "" && isNoPassword(found))
	switch {
	case found == wanted, wanted == "" && isNoPassword(found):
		return nil
	case strings.ContainsAny(wanted+name, ":\n"):
		return &blocker{reason: "its password_hash has a colon or a line end", cure: "take that out"}
	case !isAsRecorded && !p.options.Force && recorded != "":
		return edited("its password has been changed")
	case !isAsRecorded && !p.options.Force:
		return unrecorded("it has another password")
	}
	item := database.Noun() + " " + name
	text := "set the password of " + item
	if wanted == "" {
		text = "take away the password of " + item
	}
	program := "chpasswd"
	locked := "*"
	if database == machine.Group {
		program = "chgpasswd"
		locked = "!"
	}
	// On a command line, every user could read the hash.
	set := host.Run{Command: []string{program, "--encrypted"}, Input: name + ":" + cmp.Or(wanted, locked) + "\n"}
	action := p.accountAction(host.Changes, item, text, set)
	if !isAsRecorded {
		p.keepCopyOfAccountFile(action, "/etc/"+database.Shadow())
	}
	return nil
}

// keepCopyOfAccountFile makes an action start by saving a file, unless an earlier action of the plan does.
func (p *planning) keepCopyOfAccountFile(action *Action, file string) {
	copied := p.options.CopyDirectory + file
	action.Text += ", and keep the old one in " + copied
	found, err := host.Describe(p.node, file)
	if _, isCopied := p.future.objects[copied]; !p.fail(err) && !isCopied {
		action.Operations = append(host.Copy(file, found, copied), action.Operations...)
		p.future.objects[copied] = found
	}
}
