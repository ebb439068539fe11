package lint

import (
	"slices"
	"strings"

	"github.com/fcos-prep/fcos-prep/internal/config/ignition"
	"github.com/fcos-prep/fcos-prep/internal/finding"
	"github.com/fcos-prep/fcos-prep/internal/model/machine"
	"github.com/fcos-prep/fcos-prep/pkg/diag"
	"github.com/fcos-prep/fcos-prep/pkg/users"
)

func (c *checker) checkAccountFiles() {
	for _, accounts := range []*machine.Accounts{c.Users, c.Groups} {
		if entry := c.EntryAt(accounts.Database.File()); entry != nil {
			c.checkLineEnds(entry)
			c.checkLines(entry, accounts)
			c.checkReplaced(entry, accounts)
		}
		if entry := c.EntryAt("/etc/" + accounts.Database.Shadow()); entry != nil {
			c.checkLineEnds(entry)
			c.checkShadowLines(entry, accounts)
		}
	}
}

func (c *checker) checkLineEnds(entry *ignition.Entry) {
	texts := entry.Texts()
	for i, text := range texts {
		if text.Data != "" && !strings.HasSuffix(text.Data, "\n") {
			c.findings.Add(finding.AccountLineInvalid, text.At.Pos(), "this text for %s does not end in a newline, so the next line will be glued to it", entry.Path).
				Hint(`end it with \n, or use accounts.promote`).WarningIf(i == len(texts)-1)
		}
	}
}

// eachLine visits the lines that the config writes to an account file, but not comments and NIS entries.
func eachLine(entry *ignition.Entry, visit func(line string, at diag.Position)) {
	for _, text := range entry.Texts() {
		for i, line := range strings.Split(text.Data, "\n") {
			if line != "" && !strings.ContainsAny(line[:1], "#+-") {
				visit(line, text.At.LinePos(i+1))
			}
		}
	}
}

func (c *checker) checkLines(entry *ignition.Entry, accounts *machine.Accounts) {
	written := map[string]diag.Position{}
	eachLine(entry, func(line string, at diag.Position) {
		name, id, err := accounts.Database.ParseLine(line)
		if err != nil {
			c.findings.Add(finding.AccountLineInvalid, at, "this is not a line for %s: %v", entry.Path, err).Hint("use accounts.promote or accounts.system_%ss", accounts.Database.Noun())
			return
		}
		account := accounts.Find(name)
		first, repeated := written[name]
		written[name] = at
		if !repeated && entry.Contents == nil && (account.Provider == machine.Stock || account.Provider == machine.Ignition) {
			first, repeated = account.At.Near("name").Pos(), true
		}
		if repeated {
			c.findings.Add(finding.AccountDuplicate, at, "%s will be in %s twice", name, entry.Path).
				Also(first, "it is added here too").Hint("remove this line; accounts.promote and accounts.memberships add each account once")
			return
		}
		c.checkWrittenID(accounts, account, id, at)
	})
}

func (c *checker) checkWrittenID(accounts *machine.Accounts, account *machine.Account, id users.ID, at diag.Position) {
	idName, holder := accounts.Database.IDName(), accounts.Holder(id)
	switch {
	case account.Provider == machine.Vendor && account.ID != nil && *account.ID != id:
		shared := ""
		if holder != nil {
			shared = ", and " + id.String() + " belongs to " + holder.Name
		}
		c.findings.Add(finding.AccountIDDiffers, at, "%s has %s %s on %s%s", account.Name, idName, account.ID, c.System.Name, shared).
			Hint("use accounts.promote, which keeps the vendor's ids")
	case account.Provider == machine.Written && holder != nil && holder.Name != account.Name:
		c.findings.Add(finding.IDCollision, at, "%s %s of %s belongs to %s", idName, id, account.Name, holder.Describe(c.System)).
			Also(holder.At.Pos(), "%s is here", holder.Name).Hint("choose another %s", idName).WarningIf(true)
	}
}

func (c *checker) checkShadowLines(entry *ignition.Entry, accounts *machine.Accounts) {
	if entry.Contents != nil {
		return
	}
	eachLine(entry, func(line string, at diag.Position) {
		name, _, _ := strings.Cut(line, ":")
		account := accounts.Find(name)
		if account == nil {
			return
		}
		if believed := account.Provider == machine.Vendor && c.System.ShadowListsVendor; believed || account.Provider == machine.Stock || account.Provider == machine.Ignition {
			c.findings.Add(finding.AccountDuplicate, at, "%s will be in %s twice", name, entry.Path).Hint("remove this line").WarningIf(believed)
		}
	})
}

func (c *checker) checkReplaced(entry *ignition.Entry, accounts *machine.Accounts) {
	if entry.Contents == nil || !entry.Overwrite && !c.System.ManagedByOperator {
		return
	}
	needed := []string{"root", "core"}
	for _, user := range c.Config.Users {
		needed = append(needed, user.Name)
	}
	lost := slices.DeleteFunc(needed, func(name string) bool { return accounts.Find(name) == nil || accounts.IsWritten(name) })
	message := "replacing " + entry.Path + " drops whatever the system and useradd put there"
	certain := len(lost) > 0 && entry.Contents.URL == ""
	if certain {
		slices.Sort(lost)
		message += ", including " + strings.Join(slices.Compact(lost), ", ")
	}
	c.findings.Add(finding.AccountFileReplaced, pathPos(entry), "%s", message).Hint("use accounts.promote or accounts.system_%ss", accounts.Database.Noun()).WarningIf(!certain)
}
