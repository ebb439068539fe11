package lint

import (
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/fcos-prep/fcos-prep/internal/config/ignition"
	"github.com/fcos-prep/fcos-prep/internal/finding"
	"github.com/fcos-prep/fcos-prep/internal/finding/suggest"
	"github.com/fcos-prep/fcos-prep/internal/model/machine"
	"github.com/fcos-prep/fcos-prep/internal/plan"
	"github.com/fcos-prep/fcos-prep/internal/syntax/paths"
	"github.com/fcos-prep/fcos-prep/internal/syntax/udev"
	"github.com/fcos-prep/fcos-prep/pkg/diag"
	"github.com/fcos-prep/fcos-prep/pkg/users"
)

const (
	rulesDirectory = "/etc/udev/rules.d"
	defaultRules   = "50-udev-default.rules"
	seatRules      = "73-seat-late.rules"
)

func (c *checker) checkUdev() {
	for _, entry := range c.Entries {
		if entry.Kind != ignition.File || !paths.Below(entry.Place, "/etc/udev") {
			continue
		}
		isRules, inPlace := path.Ext(entry.Place) == ".rules", paths.Parent(entry.Place) == rulesDirectory
		if isRules && inPlace {
			c.checkRulesFile(entry)
		} else if (isRules || paths.Below(entry.Place, rulesDirectory)) && !c.Mentions(entry.Place) {
			c.findings.Add(finding.UdevFileIgnored, pathPos(entry.Entry), "udev will not read %s: it reads only %s/*.rules", entry.Path, rulesDirectory).
				Hint("name it %s/%s.rules", rulesDirectory, strings.TrimSuffix(path.Base(entry.Place), path.Ext(entry.Place)))
		}
	}
}

// udevRule is a rule whose tokens are valid.
type udevRule struct {
	udev.Rule
	at   diag.Position
	file string
}

func (c *checker) checkRulesFile(entry machine.Entry) {
	for _, text := range entry.Texts() {
		for _, parsed := range udev.Parse(text.Data) {
			rule := udevRule{parsed, text.At.LinePos(parsed.Line), path.Base(entry.Place)}
			if rule.Err != nil {
				c.findings.Add(finding.UdevSyntax, rule.at, "udev ignores this rule: %v", rule.Err).Hint(`write KEY=="value" to match and KEY="value" to assign, separated by commas`)
			} else if c.checkTokens(rule) && !entry.Generated { // The plan has checked what generated rules assign.
				c.checkEffect(rule)
			}
		}
	}
}

func (c *checker) checkTokens(rule udevRule) bool {
	before := c.findings.Len()
	for _, token := range rule.Tokens {
		use, needsAttribute := udev.Describe(token.Key)
		_, modeErr := strconv.ParseUint(token.Value, 8, 12)
		switch {
		case use == udev.Unknown:
			c.findings.Add(finding.UdevSyntax, rule.at, "udev ignores this rule: it has no key %.40s", token.Key).Hint("%s", suggest.Hint(token.Key, udev.Keys(), "see udev(7) for the keys"))
		case needsAttribute && token.Attribute == "":
			c.findings.Add(finding.UdevSyntax, rule.at, "udev ignores this rule: %s needs a name in braces", token.Key).Hint("write %s{name}", token.Key)
		case use == udev.MatchOnly && !token.Operator.Compares():
			c.findings.Add(finding.UdevSyntax, rule.at, "udev ignores this rule: %s can only be compared", token.Key).Hint("write %s==%q", token.Key, token.Value)
		case use == udev.AssignOnly && token.Operator.Compares():
			c.findings.Add(finding.UdevSyntax, rule.at, "udev ignores this rule: %s can only be assigned", token.Key).Hint("write %s=%q", token.Key, token.Value)
		case token.Key == "MODE" && modeErr != nil && !strings.ContainsAny(token.Value, "%$"):
			c.findings.Add(finding.UdevSyntax, rule.at, "udev ignores MODE=%q, which is not an octal mode", token.Value).Hint(`write it as in MODE="0660"`)
		}
	}
	return c.findings.Len() == before
}

// match returns the pattern that the rule requires of a key, or "".
func (r udevRule) match(key string) string {
	for _, token := range r.Tokens {
		if token.Key == key && token.Operator == udev.Equal {
			return token.Value
		}
	}
	return ""
}

// covers reports whether the rule is meant for nodes such as the one with this subsystem and name.
func (r udevRule) covers(subsystem, name string) bool {
	matches := func(patterns, value string) bool {
		return patterns == "" || slices.ContainsFunc(strings.Split(patterns, "|"), func(pattern string) bool {
			matched, _ := path.Match(pattern, value)
			return matched
		})
	}
	subsystems, names := r.match("SUBSYSTEM"), r.match("KERNEL")
	return subsystems+names != "" && matches(subsystems, subsystem) && matches(names, name)
}

func (c *checker) checkEffect(rule udevRule) {
	acts := false
	for _, token := range rule.Tokens {
		acts = acts || !token.Operator.Compares() || token.Key == "PROGRAM" || token.Key == "IMPORT"
		switch {
		case token.Key == "OWNER" || token.Key == "GROUP" || token.Key == "MODE":
			c.checkPermission(rule, token)
		case token.Key == "TAG" && token.Value == "uaccess" && !token.Operator.Compares() && rule.file > seatRules:
			c.findings.Add(finding.UdevNoEffect, rule.at, "the uaccess tag is acted on in %s, before this file", seatRules).Hint("number the file 71 or 72")
		}
	}
	if !acts {
		c.findings.Add(finding.UdevNoEffect, rule.at, "this rule only matches, and assigns nothing").Hint("assign with = rather than ==, or end the line with a backslash to continue it")
	}
}

func (c *checker) checkPermission(rule udevRule, token udev.Token) {
	isCard := rule.covers("drm", "card0") || rule.covers("drm", "card1")
	isRender := rule.covers("drm", "renderD128") || rule.covers("kfd", "kfd") || rule.covers("accel", "accel0")
	mode, _ := strconv.ParseUint(token.Value, 8, 12)
	switch {
	case strings.HasPrefix(rule.match("KERNEL"), "nvidia"):
		c.findings.Add(finding.UdevNoEffect, rule.at, "udev does not create NVIDIA's nodes, so it does not set their permissions").
			Hint("use gpus with vendor: nvidia, which sets the driver's module options")
	case rule.file < defaultRules && token.Operator != udev.AssignFinal && (token.Key == "GROUP" && (isCard || isRender) || token.Key == "MODE" && isRender):
		c.findings.Add(finding.UdevOverridden, rule.at, "%s runs after this file, and sets the group and mode of these nodes again", defaultRules).
			Hint("number the file above 50, or use gpus")
	case token.Key == "MODE" && isCard && mode&0o007 != 0:
		plan.ReportCardWorldAccess(c.findings, rule.at, token.Value)
	case token.Key == "OWNER":
		c.checkDeviceOwner(rule, c.Users, token.Value)
	case token.Key == "GROUP":
		c.checkDeviceOwner(rule, c.Groups, token.Value)
	}
}

func (c *checker) checkDeviceOwner(rule udevRule, accounts *machine.Accounts, name string) {
	id, notNumeric := users.ParseID(name)
	account := accounts.Find(name)
	switch {
	case strings.ContainsAny(name, "%$"):
	case notNumeric == nil && !machine.IsSystemID(id), account != nil && !account.System:
		plan.ReportOwnerNotSystem(c.findings, rule.at, accounts.Database, name)
	case notNumeric != nil && account == nil && !accounts.MayGain(name):
		c.findings.Add(finding.AccountUnknown, rule.at, "%s has no %s %q, so the device will not get it", c.System.Name, accounts.Database.Noun(), name).Hint("%s", accounts.Hint(name))
	}
}
