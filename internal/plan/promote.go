package plan

import (
	"slices"
	"strings"

	"github.com/fcos-prep/fcos-prep/internal/config/ignition"
	"github.com/fcos-prep/fcos-prep/internal/finding"
	"github.com/fcos-prep/fcos-prep/internal/input/spec"
	"github.com/fcos-prep/fcos-prep/internal/model/machine"
	"github.com/fcos-prep/fcos-prep/internal/syntax/yamldoc"
	"github.com/fcos-prep/fcos-prep/pkg/users"
)

// Promotion makes an account visible in its file in /etc.
type Promotion struct {
	At       *yamldoc.Node
	Database machine.Database
	Name     string
	// Method is empty when something else puts the account there.
	Method spec.Method
	// ID is the vendor's, where it is pinned.
	ID *users.ID
	// Line is appended to the account file, and ShadowLine, unless it is empty, to its shadow file.
	Line, ShadowLine string

	asked spec.Located[spec.Method]
}

type promotionKey struct {
	database machine.Database
	name     string
}

func (p *planner) planPromotions(declared spec.Promote) {
	if declared.Method.Value == spec.Append && p.System.ManagedByOperator {
		p.findings.Add(finding.TargetUnsupported, declared.Method.At.Pos(),
			"method append cannot work on %s: the Machine Config Operator refuses appends", p.System.Name).
			Hint("use method: boot, or leave method out")
		return
	}
	for _, name := range declared.Users {
		p.promote(p.Machine.Users, name, declared.Method)
		// A user that our tables lack is copied at boot, together with its group.
		if group := p.System.Accounts.PrimaryGroup(name.Value); group != "" {
			p.promote(p.Machine.Groups, spec.Name{Value: group, At: name.At}, declared.Method)
		}
	}
	for _, name := range declared.Groups {
		p.promote(p.Machine.Groups, name, declared.Method)
	}
}

// promote plans an account once, however often it is named. A later mention counts only if it is the first to name a
// method, and the account is then planned again with that.
func (p *planner) promote(accounts *machine.Accounts, name spec.Name, asked spec.Located[spec.Method]) {
	key := promotionKey{accounts.Database, name.Value}
	promotion := p.promoted[key]
	switch {
	case promotion == nil:
		promotion = &Promotion{At: name.At, Database: accounts.Database, Name: name.Value}
		p.promoted[key], p.Accounts.Promotions = promotion, append(p.Accounts.Promotions, promotion)
	case asked.Value == "" || asked.Value == promotion.asked.Value:
		return
	case promotion.asked.Value != "":
		spec.ReportConflict(p.findings, "the method that promotes "+name.Value, promotion.asked.At, asked.At)
		return
	}
	promotion.asked = asked

	account := p.require(accounts, name)
	if account != nil {
		promotion.ID = account.ID
	}
	if _, made := accounts.Maker(name.Value); made || accounts.HasLine(name.Value) ||
		account != nil && account.Provider != machine.Vendor && account.Provider != machine.DerivedImage {
		return
	}
	obstacle := p.obstacleToAppend(accounts.Database, account)
	if obstacle != "" && asked.Value == spec.Append && account != nil {
		p.findings.Add(finding.InvalidValue, name.At.Pos(), "%s %q cannot be appended: %s",
			accounts.Database.Noun(), name.Value, obstacle).
			Also(asked.At.Pos(), "append is asked for here").Hint("use method: boot, or leave method out")
	}
	if obstacle != "" || asked.Value == spec.Boot {
		promotion.Method = spec.Boot
		return
	}
	promotion.Method = spec.Append
	promotion.Line, promotion.ShadowLine = vendorLines(accounts, name.Value)
	if p.System.Accounts.ShadowListsVendor {
		promotion.ShadowLine = ""
	}
}

func (p *planner) obstacleToAppend(database machine.Database, account *machine.Account) string {
	entry := p.Machine.EntryAt(database.File())
	unended := func(text ignition.Text) bool { return !strings.HasSuffix(text.Data, "\n") }
	switch {
	case p.System.ManagedByOperator:
		return "the operator refuses appends"
	case account == nil || account.ID == nil:
		return "its id on " + p.System.Name + " is not known before the boot"
	case entry != nil && slices.ContainsFunc(entry.Texts(), unended):
		return "the config's own text for " + database.File() + " may not end in a newline"
	}
	return ""
}

// vendorLines returns the vendor's own line, with its members, and a locked shadow line.
func vendorLines(accounts *machine.Accounts, name string) (line, shadowLine string) {
	line = accounts.Vendor().Line(name)
	if accounts.Database == machine.Passwd {
		return line, name + ":*:::::::"
	}
	return line, name + ":*::" + line[strings.LastIndex(line, ":")+1:]
}
