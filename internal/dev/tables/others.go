package main

import "strings"

func podmanTables(source checkout) (string, map[string]table) {
	text, keys := source.read("pkg/systemd/quadlet/quadlet.go"), table{}
	constants := map[string]string{}
	for _, match := range matches(`(?m)^\t(\w+) += "(\w+)"`, text) {
		constants[match[1]] = match[2]
	}
	groups := matches(`(?s)\bGroupName: +(\w+),.*?map\[string\]bool\{(.*?)\}`, text)
	groups = append(groups, []string{"", "QuadletGroup", first(`(?s)supportedQuadletKeys = map\[string\]bool\{(.*?)\}`,
		text)})
	for _, group := range groups {
		for _, key := range matches(`(\w+): +true`, group[2]) {
			keys.add(constants[group[1]], constants[key[1]], "")
		}
	}
	return first(`RawVersion = "(.*)"`, source.read("version/rawversion/version.go")), map[string]table{"quadlet": keys}
}

// opensshTables puts each keyword into the section "match" if a Match block may hold it, and else into "global".
func opensshTables(source checkout) (string, map[string]table) {
	keys, parser := table{}, source.read("servconf.c")
	add := func(keyword, scope, valueType string) {
		keys.add(map[bool]string{false: "match", true: "global"}[scope == "GLOBAL"], keyword, valueType)
	}
	for _, match := range matches(`(?m)^SSHCONF_(\w+)\((\w+), (?:\w+, )??(?:(\w+), )?SSHCFG_([A-Z]+)(?:, `+
		`(multistate_\w+))?`, source.read("servconf.h")) {
		switch kind, scope := match[1], match[4]; {
		case kind == "CUSTOM" || kind == "ALIAS" || kind == "DEPRECATE":
			add(match[2], scope, map[string]string{"ALIAS": "alias:" + match[3], "DEPRECATE": "warn_compat"}[kind])
		// PermitTunnel is declared as a flag, but has a parser of its own.
		case kind == "INTFLAG" && match[3] != "PermitTunnel":
			add(match[3], scope, "=no|yes")
		case match[5] != "":
			var words []string
			for _, word := range matches(`"([\w-]+)"`, first(`(?s)multistate `+match[5]+`\[\] = \{(.*?)\};`, parser)) {
				words = append(words, word[1])
			}
			add(match[3], scope, "="+strings.Join(words, "|"))
		default:
			add(match[3], scope, "")
		}
	}
	return first(`"OpenSSH_(.*)"`, source.read("version.h")), map[string]table{"sshd": keys}
}

// networkManagerTables gives each property of a profile its D-Bus type.
func networkManagerTables(source checkout) (string, map[string]table) {
	keys, setting := table{}, ""
	text := source.read("src/libnm-core-impl/gen-metadata-nm-settings-libnm-core.xml.in")
	for _, match := range matches(`(?s)<setting name="([\w-]+)"|<property name="([\w-]+)"[^>]*?dbus-type="([^"]+)"`,
		text) {
		if match[1] != "" {
			setting = match[1]
			keys[setting] = map[string]string{}
		} else {
			keys.add(setting, match[2], match[3])
		}
	}
	return first(`\sversion: '(.*)'`, source.read("meson.build")), map[string]table{"networkmanager": keys}
}
