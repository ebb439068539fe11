package settings

import (
	"cmp"
	"net/netip"
	"path"
	"slices"
	"strings"

	"github.com/fcos-prep/fcos-prep/internal/config/ignition"
	"github.com/fcos-prep/fcos-prep/internal/finding"
	"github.com/fcos-prep/fcos-prep/internal/finding/suggest"
	"github.com/fcos-prep/fcos-prep/internal/lint/check"
	"github.com/fcos-prep/fcos-prep/internal/lint/facts"
	"github.com/fcos-prep/fcos-prep/internal/syntax/keys"
	"github.com/fcos-prep/fcos-prep/internal/syntax/systemd"
	"github.com/fcos-prep/fcos-prep/pkg/diag"
)

const keyfileDirectory = "/etc/NetworkManager/system-connections"

var networkManagerInvalid = finding.Code{
	Name: "networkmanager-invalid", Severity: diag.Warning, Evidence: finding.Compared,
	Effect: "NetworkManager drops the profile or the value: a line that is no setting, no type, an " +
		"unknown method, a manual one without an address, a malformed address, or a misspelt key. The " +
		"node may come up without its network.",
	Fix: "Follow the hint.",
}

var networkManagerChecks = []check.Check{
	{
		Reports:  []finding.Code{networkManagerInvalid},
		Requires: []check.Requirement{filesByDirectory},
		OnNode: func(p *check.Pass) {
			if p.System.Software.Lacks.Has("NetworkManager") {
				return
			}
			for _, entry := range filesIn(p, keyfileDirectory, "", "") {
				isOther := facts.IsSetAside(entry.Place) ||
					slices.Contains([]string{".pem", ".der", ".nmmeta"}, path.Ext(entry.Place))
				if text, whole := wholeText(entry); whole && !isOther {
					if settings, sound := readKeyfile(p, text); sound && len(settings) > 0 {
						checkProfile(p, text, settings)
					}
				}
			}
			for _, entry := range filesIn(p, "/etc/NetworkManager/conf.d", ".conf",
				"/etc/NetworkManager/NetworkManager.conf") {
				if text, whole := wholeText(entry); whole {
					readKeyfile(p, text)
				}
			}
		},
	},
}

// readKeyfile reports a file that GLib cannot parse.
func readKeyfile(p *check.Pass, text ignition.Text) (settings []systemd.Setting, sound bool) {
	settings, strays := systemd.Keyfile.Parse(text.Data)
	switch {
	case len(strays) > 0:
		p.Report(networkManagerInvalid, text.At.LinePos(strays[0].Line),
			"NetworkManager refuses the whole file: this line is no setting").
			Hint("write key=value, or start a comment with #").AdviceIf(facts.IsPlaceholder(strays[0].Text))
	case len(settings) > 0 && settings[0].Section == "":
		p.Report(networkManagerInvalid, text.At.LinePos(settings[0].Line),
			"NetworkManager refuses the whole file: this setting stands before any section").
			Hint("put a header such as [connection] or [main] above it")
	default:
		return settings, true
	}
	return nil, false
}

// settingNames are the short names that a keyfile has for three settings.
var settingNames = map[string]string{
	"ethernet": "802-3-ethernet", "wifi": "802-11-wireless", "wifi-security": "802-11-wireless-security",
}

func settingOf(name string) string { return cmp.Or(settingNames[name], name) }

func checkProfile(p *check.Pass, text ignition.Text, settings []systemd.Setting) {
	before := p.FindingCount()
	table := keys.Of("networkmanager")
	sections := append(table.Sections(), "ethernet", "wifi", "wifi-security")
	values := map[string]systemd.Setting{}
	for _, setting := range settings {
		section := settingOf(setting.Section)
		// A keyfile numbers its addresses and routes.
		key := setting.Key
		if strings.HasPrefix(key, "address") || strings.HasPrefix(key, "route") {
			key = strings.Replace(strings.TrimRight(key, "0123456789"), "addresses", "address", 1)
		}
		values[section+"."+key] = setting
		if _, known := table[section]; !known {
			if meant, isNear := suggest.Nearest(section, sections); isNear &&
				(suggest.OneSlipApart(section, meant) || strings.EqualFold(section, meant)) {
				p.Report(networkManagerInvalid, text.At.LinePos(setting.SectionLine),
					"NetworkManager does not know the section [%s]", section).Hint("did you mean [%s]?", meant)
			}
		} else if fault, hint := propertyFault(section, key, setting.Value); fault != "" {
			p.Report(networkManagerInvalid, text.At.LinePos(setting.Line), "NetworkManager %s", fault).Hint("%s", hint).
				AdviceIf(facts.IsPlaceholder(setting.Value))
		}
	}
	if p.FindingCount() > before {
		return
	}
	hasTypeSection := slices.ContainsFunc(sections, func(name string) bool {
		return !slices.Contains([]string{"connection", "ipv4", "ipv6", "proxy", "match", "user"}, name) &&
			strings.Contains(text.Data, "["+name+"]")
	})
	if values["connection.type"].Value == "" && !hasTypeSection {
		p.Report(networkManagerInvalid, text.At.LinePos(settings[0].SectionLine),
			"NetworkManager refuses a profile without a type").
			Hint("add type=ethernet, or another, to [connection]")
	}
	for _, family := range []string{"ipv4", "ipv6"} {
		method := values[family+".method"]
		address := values[family+".address"]
		switch {
		case method.Value == "manual" && address.Value == "" && values[family+".route"].Value == "":
			p.Report(networkManagerInvalid, text.At.LinePos(method.Line),
				"NetworkManager refuses method=manual without an address").
				Hint("add address1=ADDRESS/PREFIX,GATEWAY")
		case method.Value == "disabled" && address.Value != "":
			p.Report(networkManagerInvalid, text.At.LinePos(method.Line),
				"NetworkManager refuses an address with method=disabled").
				Hint("use method=manual")
		}
	}
}

func propertyFault(section, key, value string) (fault, hint string) {
	table := keys.Of("networkmanager")
	isIP := section == "ipv4" || section == "ipv6"
	valueType, known := table.Lookup(section, key)
	_, namesSection := table[settingOf(value)]
	cannot := "cannot read the value of " + key
	if strings.Contains(value, " #") {
		hint = "a comment has to stand on a line of its own"
	}
	methods := map[string][]string{
		"ipv4": {"auto", "manual", "disabled", "link-local", "shared"},
		"ipv6": {"auto", "manual", "disabled", "link-local", "shared", "ignore", "dhcp"},
	}[section]
	switch {
	case value == "":
	case isIP && key == "method" && !slices.Contains(methods, value):
		return "has no method " + check.Quoted(value), cmp.Or(hint, "use one of: "+strings.Join(methods, ", "))
	case isIP && (key == "address" || key == "gateway" || key == "dns") && !areAddresses(value, key, section == "ipv4"):
		return cannot, cmp.Or(hint, map[string]string{
			"address": "write ADDRESS/PREFIX, and then a comma and the gateway",
			"gateway": "write one address, without a prefix",
			"dns":     "write addresses, each followed by a semicolon",
		}[key])
	case section == "connection" && key == "type" && !namesSection:
		if meant, isNear := suggest.Nearest(value, append(table.Sections(), "ethernet", "wifi")); isNear || hint != "" {
			return "has no type " + check.Quoted(value), cmp.Or(hint, "did you mean "+meant+"?")
		}
	case valueType == "b" && !slices.Contains([]string{"true", "false", "1", "0"}, value) &&
		key != "dhcp-send-hostname":
		return cannot, cmp.Or(hint, "write true or false")
	case !known && key != "address" && !strings.HasPrefix(key, "rout") &&
		(isIP || section == "connection" || section == "802-3-ethernet" || section == "vlan"):
		if meant, isNear := suggest.Nearest(key, append(table.Keys(section), "address")); isNear &&
			(suggest.OneSlipApart(key, meant) || (len(key) == len(meant) &&
				strings.EqualFold(strings.ReplaceAll(key, "_", "-"), meant))) {
			return "ignores the key " + check.Quoted(key), "did you mean " + meant + "?"
		}
		if isIP && slices.Contains([]string{"netmask", "prefix", "nameserver", "nameservers", "dns1", "dns2", "ip",
			"ipaddr"}, strings.ToLower(key)) {
			return "ignores the key " + check.Quoted(key), "write address1=ADDRESS/PREFIX and dns=FIRST;SECOND;"
		}
	}
	return "", ""
}

// areAddresses takes a list with commas or semicolons, and for an address also a prefix.
func areAddresses(value, key string, isV4 bool) bool {
	for i, item := range strings.FieldsFunc(value, func(r rune) bool { return r == ',' || r == ';' }) {
		item = strings.TrimSpace(item)
		if key == "dns" {
			item, _, _ = strings.Cut(item, "#")
		}
		address, err := netip.ParseAddr(item)
		if prefix, prefixErr := netip.ParsePrefix(item); prefixErr == nil && key == "address" {
			address = prefix.Addr()
			err = nil
		}
		// The oldest form has the prefix as an item of its own, and the newest takes a URI for a server.
		isOtherForm := (key == "address" && i > 0 && systemd.IsNumber(item)) ||
			(key == "dns" && strings.Contains(item, "://"))
		if (err != nil || address.Is4() != isV4) && !isOtherForm {
			return false
		}
	}
	return true
}
