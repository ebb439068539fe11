package lint

import (
	"fmt"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/fcos-prep/fcos-prep/internal/finding"
	"github.com/fcos-prep/fcos-prep/internal/finding/suggest"
	"github.com/fcos-prep/fcos-prep/internal/model/machine"
	"github.com/fcos-prep/fcos-prep/internal/syntax/paths"
	"github.com/fcos-prep/fcos-prep/internal/syntax/udev"
	"github.com/fcos-prep/fcos-prep/pkg/diag"
)

const (
	rulesDirectory = "/etc/udev/rules.d"
	defaultRules   = "50-udev-default.rules"
	seatRules      = "73-seat-late.rules"
)

var udevChecks = []check{
	{
		Code: finding.Code{
			Name: "udev-syntax", Severity: diag.Error, Assumed: true, Evidence: finding.Booted,
			Effect: "udev ignores the rule: it has an unknown key, an operator that the key does not take, a value " +
				"without quotes or a mode that is not octal.",
			Fix: "Correct the rule, or let `gpus` write it.",
		},
		onNode: func(p *pass) {
			for _, rule := range udevRules.of(p) {
				for _, fault := range rule.syntaxFaults() {
					p.report(rule.at, "udev ignores %s", fault.what).Hint("%s", fault.hint)
				}
			}
		},
	},
	{
		Code: finding.Code{
			Name: "udev-file-ignored", Severity: diag.Warning, Evidence: finding.Booted,
			Effect: "udev reads only files that end in `.rules`, directly in `/etc/udev/rules.d`.",
			Fix:    "Rename the file.",
		},
		onNode: func(p *pass) {
			for _, entry := range p.Entries {
				isRules := path.Ext(entry.Place) == ".rules" && paths.Below(entry.Place, "/etc/udev")
				meantAsRules := entry.Kind == paths.File && (isRules || paths.Below(entry.Place, rulesDirectory))
				if meantAsRules && !isRulesFile(entry) && !p.Mentions(entry.Place) {
					stem := strings.TrimSuffix(path.Base(entry.Place), path.Ext(entry.Place))
					p.report(pathPos(entry.Entry), "udev will not read %s: it reads only %s/*.rules",
						entry.Path, rulesDirectory).Hint("name it %s/%s.rules", rulesDirectory, stem)
				}
			}
		},
	},
	{
		Code: finding.Code{
			Name: "udev-overridden", Severity: diag.Warning, Evidence: finding.Booted,
			Effect: "The system's defaults in `50-udev-default.rules` run later and replace the group or mode.",
			Fix:    "Number the file above 50, or assign with `:=`.",
		},
		onNode: func(p *pass) {
			for _, set := range permissions.of(p)[overridden] {
				p.report(set.rule.at, "%s runs after this file, and sets the group and mode of these nodes again",
					defaultRules).Hint("number the file above 50, or use gpus")
			}
		},
	},
	{
		Code: finding.Code{
			Name: "udev-no-effect", Severity: diag.Warning, Evidence: finding.Upstream,
			Effect: "The rule changes nothing: it assigns nothing, matches NVIDIA nodes that udev does not create, " +
				"or removes `uaccess` after the ACL was set.",
			Fix: "Use `gpus`, which sets NVIDIA's module options and removes `uaccess` in time.",
		},
		onNode: rulesWithoutEffect,
	},
}

type udevRule struct {
	udev.Rule
	at   diag.Position
	file machine.Entry
}

func isRulesFile(entry machine.Entry) bool {
	return entry.Kind == paths.File && path.Ext(entry.Place) == ".rules" && paths.Parent(entry.Place) == rulesDirectory
}

var udevRules = share(func(p *pass) (rules []udevRule) {
	for _, entry := range p.Entries {
		if !isRulesFile(entry) {
			continue
		}
		for _, text := range entry.Texts() {
			for _, parsed := range udev.Parse(text.Data) {
				rules = append(rules, udevRule{parsed, text.At.LinePos(parsed.Line), entry})
			}
		}
	}
	return rules
})

// validRules are the hand-written ones that udev takes. What generated rules assign is checked in the plan.
var validRules = share(func(p *pass) []udevRule {
	return slices.DeleteFunc(slices.Clone(udevRules.of(p)), func(rule udevRule) bool {
		return rule.file.Generated || len(rule.syntaxFaults()) > 0
	})
})

type syntaxFault struct{ what, hint string }

func (r udevRule) syntaxFaults() (faults []syntaxFault) {
	add := func(hint, format string, args ...any) {
		faults = append(faults, syntaxFault{fmt.Sprintf(format, args...), hint})
	}
	if r.Err != nil {
		add(`write KEY=="value" to match and KEY="value" to assign, separated by commas`, "this rule: %v", r.Err)
	}
	for _, token := range r.Tokens {
		use, needsAttribute := udev.Describe(token.Key)
		_, modeErr := strconv.ParseUint(token.Value, 8, 12)
		switch key := token.Key; {
		case use == udev.Unknown:
			add(suggest.Hint(key, udev.Keys(), "see udev(7) for the keys"), "this rule: it has no key %.40s", key)
		case needsAttribute && token.Attribute == "":
			add("write "+key+"{name}", "this rule: %s needs a name in braces", key)
		case use == udev.MatchOnly && !token.Operator.Compares():
			add("write "+key+"=="+strconv.Quote(token.Value), "this rule: %s can only be compared", key)
		case use == udev.AssignOnly && token.Operator.Compares():
			add("write "+key+"="+strconv.Quote(token.Value), "this rule: %s can only be assigned", key)
		case key == "MODE" && modeErr != nil && !strings.ContainsAny(token.Value, "%$"):
			add(`write it as in MODE="0660"`, "MODE=%q, which is not an octal mode", token.Value)
		}
	}
	return faults
}

func (r udevRule) fileName() string { return path.Base(r.file.Place) }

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

// permission is an OWNER, GROUP or MODE of a valid rule.
type permission struct {
	udev.Token
	rule udevRule
}

// permissionEffect is what becomes of a permission.
type permissionEffect uint8

const (
	applied permissionEffect = iota
	// notUdevs is for NVIDIA's nodes, which udev never sees.
	notUdevs
	overridden
)

var permissions = share(func(p *pass) map[permissionEffect][]permission {
	var all []permission
	for _, rule := range validRules.of(p) {
		for _, token := range rule.Tokens {
			if token.Key == "OWNER" || token.Key == "GROUP" || token.Key == "MODE" {
				all = append(all, permission{token, rule})
			}
		}
	}
	return groupBy(all, permission.effect)
})

func (r udevRule) coversCards() bool { return r.covers("drm", "card0") || r.covers("drm", "card1") }

func (s permission) effect() permissionEffect {
	rule := s.rule
	isRender := rule.covers("drm", "renderD128") || rule.covers("kfd", "kfd") || rule.covers("accel", "accel0")
	hasDefault := s.Key == "GROUP" && (isRender || rule.coversCards()) || s.Key == "MODE" && isRender
	switch {
	case strings.HasPrefix(rule.match("KERNEL"), "nvidia"):
		return notUdevs
	case hasDefault && rule.fileName() < defaultRules && s.Operator != udev.AssignFinal:
		return overridden
	}
	return applied
}

func rulesWithoutEffect(p *pass) {
	for _, set := range permissions.of(p)[notUdevs] {
		p.report(set.rule.at, "udev does not create NVIDIA's nodes, so it does not set their permissions").
			Hint("use gpus with vendor: nvidia, which sets the driver's module options")
	}
	for _, rule := range validRules.of(p) {
		acts := false
		for _, token := range rule.Tokens {
			assigns := !token.Operator.Compares()
			acts = acts || assigns || token.Key == "PROGRAM" || token.Key == "IMPORT"
			if assigns && token.Key == "TAG" && token.Value == "uaccess" && rule.fileName() > seatRules {
				p.report(rule.at, "the uaccess tag is acted on in %s, before this file", seatRules).
					Hint("number the file 71 or 72")
			}
		}
		if !acts {
			p.report(rule.at, "this rule only matches, and assigns nothing").
				Hint("assign with = rather than ==, or end the line with a backslash to continue it")
		}
	}
}

// deviceOwner is an account that a rule gives a device to.
type deviceOwner struct {
	at       diag.Position
	accounts *machine.Accounts
	name     string
}

// deviceOwners leaves out the names with a substitution, which only udev can work out.
func (p *pass) deviceOwners() (owners []deviceOwner) {
	for _, set := range permissions.of(p)[applied] {
		accounts := map[string]*machine.Accounts{"OWNER": p.Users, "GROUP": p.Groups}[set.Key]
		if accounts != nil && !strings.ContainsAny(set.Value, "%$") {
			owners = append(owners, deviceOwner{set.rule.at, accounts, set.Value})
		}
	}
	return owners
}
