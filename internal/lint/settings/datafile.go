package settings

import (
	"encoding/json"
	"errors"
	"path"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"github.com/fcos-prep/fcos-prep/internal/config/ignition"
	"github.com/fcos-prep/fcos-prep/internal/finding"
	"github.com/fcos-prep/fcos-prep/internal/finding/suggest"
	"github.com/fcos-prep/fcos-prep/internal/lint/check"
	"github.com/fcos-prep/fcos-prep/internal/lint/facts"
	"github.com/fcos-prep/fcos-prep/internal/lint/ini"
	"github.com/fcos-prep/fcos-prep/internal/model/machine"
	"github.com/fcos-prep/fcos-prep/internal/syntax/keys"
	"github.com/fcos-prep/fcos-prep/internal/syntax/paths"
	"github.com/fcos-prep/fcos-prep/internal/syntax/systemd"
	"github.com/fcos-prep/fcos-prep/pkg/diag"
)

const networkdDirectory = "/etc/systemd/network"

var (
	systemdSettingInvalid = finding.Code{
		Name: "systemd-setting-invalid", Severity: diag.Warning, Evidence: finding.Compared,
		Effect: "networkd, resolved, journald, logind, timesyncd, udev or systemd itself ignores the line: " +
			"it stands before its section, or its key or value is unknown. A `.network` or `.link` file without " +
			"`[Match]`, or that sorts after the system's default, " +
			"is ignored whole.",
		Fix: "Follow the hint.",
	}
	fileSyntax = finding.Code{
		Name: "file-syntax", Severity: diag.Warning, Evidence: finding.AtDesk,
		Effect: "A file that Docker, containerd, CRI-O or Podman reads is not well-formed JSON or TOML, so " +
			"the program does not start.",
		Fix: "Correct the line named.",
	}
	settingValue = finding.Code{
		Name: "setting-value", Severity: diag.Warning, Evidence: finding.Upstream,
		Effect: "`/etc/localtime` leads to no time zone, `/etc/hostname` holds no host name, or Flatcar's " +
			"`update.conf` an unknown strategy. The system falls back to something else.",
		Fix: "Follow the hint.",
	}
)

var dataFileChecks = []check.Check{
	{
		Reports:  []finding.Code{systemdSettingInvalid},
		Requires: []check.Requirement{filesByDirectory},
		OnNode:   checkDaemonFiles,
	},
	{
		Reports: []finding.Code{fileSyntax},
		OnNode: func(p *check.Pass) {
			for _, entry := range p.Entries {
				if text, whole := wholeText(entry); whole && strings.TrimSpace(text.Data) != "" {
					checkWellFormed(p, entry, text)
				}
			}
		},
	},
	{
		Reports: []finding.Code{settingValue},
		OnNode: func(p *check.Pass) {
			checkTimeZone(p)
			checkHostName(p)
			checkRebootStrategy(p)
		},
	},
}

func checkDaemonFiles(p *check.Pass) {
	for _, entry := range p.Entries {
		if entry.Kind != paths.File || !paths.Below(entry.Place, "/etc/systemd") {
			continue
		}
		main := entry.Place
		if parent, isDropin := strings.CutSuffix(paths.Parent(main), ".d"); isDropin && path.Ext(main) == ".conf" {
			main = parent
		}
		table := strings.TrimSuffix(strings.TrimPrefix(main, "/etc/systemd/"), ".conf")
		switch kind := strings.TrimPrefix(path.Ext(main), "."); {
		case paths.Parent(main) == networkdDirectory && slices.Contains([]string{"network", "netdev", "link"}, kind):
			table = kind
		case kind == "conf" && table == "user":
			table = "system"
		case kind != "conf" || !slices.Contains([]string{"resolved", "journald", "logind", "timesyncd", "coredump",
			"system", "networkd"}, table):
			continue
		}
		// What is appended continues a section of the system's.
		if entry.Contents != nil && (table == "link" || !strings.HasPrefix(table, "net") ||
			!p.System.Software.Lacks.Has("systemd-networkd") || p.MayGainSoftware()) {
			checkDaemonFile(p, entry, table, main == entry.Place)
		}
	}
}

func checkDaemonFile(p *check.Pass, entry machine.Entry, name string, isWhole bool) {
	table := keys.Of(name)
	text := entry.Contents
	format := ini.Format{Tables: []keys.Table{table}, Sections: table.Sections()}
	// A key that many sections have is most likely meant for one of these.
	for _, usual := range []string{"Link", "Match", "NetDev", "Network"} {
		if i := slices.Index(format.Sections, usual); i > 0 {
			format.Sections = slices.Insert(slices.Delete(format.Sections, i, i+1), 0, usual)
		}
	}
	faults := format.Faults(text.Data)
	for _, fault := range faults {
		// networkd gains sections with each release.
		_, isNear := suggest.Nearest(fault.Setting.Section, format.Sections)
		isNewSection := fault.Kind == ini.BadKey && fault.Line == fault.Setting.SectionLine &&
			len(format.Sections) > 3 &&
			!isNear
		if isNewSection {
			fault.Hint = "remove it, unless the system is newer than fcos-prep and has it"
		}
		p.Report(systemdSettingInvalid, text.At.LinePos(fault.Line), "a line of %s is ignored: %s",
			path.Base(entry.Place), fault.Message).
			Hint("%s", fault.Hint).AdviceIf(fault.Unsure || isNewSection)
	}
	if len(faults) > 0 || !isWhole || text.URL != "" || len(entry.Appends) > 0 ||
		filesByDirectory.Of(p)[entry.Place+".d"] != nil {
		return
	}
	settings := systemd.Parse(text.Data)
	fallback := map[string]string{"link": "99-default.link", "network": "zz-default.network"}[name]
	has := func(section, key string) bool {
		return slices.ContainsFunc(settings, func(s systemd.Setting) bool {
			return s.Section == section && strings.HasPrefix(s.Key, key)
		})
	}
	switch {
	case len(settings) == 0:
	case fallback != "" && path.Base(entry.Place) > fallback && p.EntryAt(networkdDirectory+"/"+fallback) == nil:
		p.Report(systemdSettingInvalid, check.PathPos(entry.Entry),
			"%s is never used: the system's %s sorts first, and matches every interface",
			path.Base(entry.Place), fallback).
			Hint("start its name with a number, as in 10-%s", path.Base(entry.Place))
	case fallback != "" && !has("Match", ""):
		p.Report(systemdSettingInvalid, check.PathPos(entry.Entry), "%s is ignored: it matches no interface",
			path.Base(entry.Place)).
			Hint("add [Match], with a name or an address")
	case name == "netdev" && (!has("NetDev", "Name") || !has("NetDev", "Kind")):
		p.Report(systemdSettingInvalid, check.PathPos(entry.Entry), "%s is ignored: it lacks a name or a kind",
			path.Base(entry.Place)).
			Hint("add Name= and Kind= to [NetDev]")
	}
}

func checkWellFormed(p *check.Pass, entry machine.Entry, text ignition.Text) {
	place := entry.Place
	directory := paths.Parent(entry.Place)
	var line int
	var err error
	switch {
	case place == "/etc/docker/daemon.json" || place == "/etc/containers/policy.json" ||
		(directory == "/etc/cni/net.d" && path.Ext(place) == ".conflist"):
		err = json.Unmarshal([]byte(text.Data), new(json.RawMessage))
		if fault := new(json.SyntaxError); errors.As(err, &fault) {
			line = 1 + strings.Count(text.Data[:max(fault.Offset-1, 0)], "\n")
		}
	case place == "/etc/containerd/config.toml" || directory == "/etc/crio/crio.conf.d" ||
		(path.Ext(place) == ".conf" &&
			slices.Contains([]string{"containers", "registries", "storage"},
				strings.TrimSuffix(strings.TrimPrefix(strings.Split(place, ".conf")[0], "/etc/containers/"), ".d"))):
		err = toml.Unmarshal([]byte(text.Data), new(map[string]any))
		line = tomlLine(err)
	}
	// A fault without a place is a key that is set twice, which some readers allow.
	if err != nil && line > 0 && !facts.IsSetAside(place) {
		p.Report(fileSyntax, text.At.LinePos(line), "%s is not well-formed: %v", place, err).
			AdviceIf(facts.IsPlaceholder(text.Data))
	}
}

// tomlLine returns the line of an error of the TOML library, or 0.
func tomlLine(err error) (line int) {
	if fault := new(toml.DecodeError); errors.As(err, &fault) {
		line, _ = fault.Position()
	}
	return line
}

func checkTimeZone(p *check.Pass) {
	link := p.EntryAt("/etc/localtime")
	if link == nil || link.Kind != paths.Link || facts.IsPlaceholder(link.Target) {
		return
	}
	target := p.Resolve("/etc/localtime")
	zone, isZone := strings.CutPrefix(target, "/usr/share/zoneinfo/")
	zone = strings.TrimPrefix(strings.TrimPrefix(zone, "posix/"), "right/")
	if p.EntryAt(target) == nil && (!isZone || !systemd.IsTimeZone(zone) || zone == "utc") {
		p.Report(settingValue, link.At.Near("target").Pos(),
			"/etc/localtime leads to %s, which is no time zone, so the node stays on UTC", check.Quoted(target)).
			Hint("write a target such as ../usr/share/zoneinfo/America/New_York")
	}
}

func checkHostName(p *check.Pass) {
	const letters = "abcdefghijklmnopqrstuvwxyz0123456789-.?"
	for line := range facts.LinesOf(p.EntryAt("/etc/hostname")) {
		if strings.Trim(strings.ToLower(line.Text), letters) != "" && !facts.IsPlaceholder(line.Text) {
			p.Report(settingValue, line.At, "systemd drops the characters of %s that a host name cannot have",
				check.Quoted(line.Text)).
				Hint("use letters, digits, dashes and dots").AdviceIf(true)
		}
	}
}

func checkRebootStrategy(p *check.Pass) {
	strategies := []string{"reboot", "etcd-lock", "off", "best-effort"}
	for line := range facts.LinesOf(p.EntryAt("/etc/flatcar/update.conf")) {
		value, sets := strings.CutPrefix(line.Text, "REBOOT_STRATEGY=")
		if value = strings.Trim(value, `"'`); sets && value != "" && !slices.Contains(strategies, value) &&
			!facts.IsPlaceholder(value) {
			p.Report(settingValue, line.At, "locksmithd does not know the strategy %s", check.Quoted(value)).
				Hint("%s", suggest.OneOf(value, strategies[:3]))
		}
	}
}
