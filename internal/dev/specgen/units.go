package specgen

import (
	"fmt"
	"slices"
	"strings"
)

type unit struct {
	Name     string `json:"name"`
	Enabled  bool   `json:"enabled,omitempty"`
	Contents string `json:"contents"`
}

// places hold one another, and those that the system's own units need.
var places = []string{
	"/var/a", "/var/a/b", "/var/c", "/var/lib/s", "/var/log", "/var/cache", "/var/tmp", "/var/lib/systemd", "/etc/s",
	"/run/s", "/tmp",
}

var stockUnits = []string{
	"local-fs-pre.target", "local-fs.target", "swap.target", "sysinit.target", "sockets.target", "paths.target",
	"timers.target", "basic.target", "network-pre.target", "network.target", "network-online.target",
	"remote-fs-pre.target", "remote-fs.target", "multi-user.target", "time-sync.target", "tmp.mount", "var.mount",
	"systemd-tmpfiles-setup.service", "systemd-sysusers.service", "systemd-udevd.service", "systemd-journald.socket",
	"systemd-journal-flush.service", "systemd-resolved.service", "systemd-user-sessions.service", "dbus.socket",
	"NetworkManager.service",
}

// Units returns a spec for Fedora CoreOS with units of every type, lines of fstab and bind
// mounts, ordered at random among each other and the system's. Many have a cycle. It is not for booting.
func Units(seed uint64) string {
	g := newGenerator(seed)
	free := slices.Clone(places)
	g.Shuffle(len(free), func(i, j int) { free[i], free[j] = free[j], free[i] })
	var names []string
	for i := range 2 + g.IntN(5) {
		kind := pick(g, "service", "service", "service", "socket", "path", "timer", "target", "slice",
			"mount", "mount", "automount", "swap")
		switch place := free[i]; kind {
		case "mount":
			names = append(names, unitOf(place, kind))
		case "automount":
			names = append(names, unitOf(place, kind), unitOf(place, "mount"))
		case "swap":
			names = append(names, unitOf(fmt.Sprintf("%s/swap%d", place, i), kind))
		case "socket", "path", "timer":
			names = append(names, fmt.Sprintf("u%d.%s", i, kind), fmt.Sprintf("u%d.service", i))
		default:
			names = append(names, fmt.Sprintf("u%d.%s", i, kind))
		}
	}
	other := func() string { return pick(g, pick(g, names...), pick(g, stockUnits...)) }
	for _, name := range names {
		g.addUnit(name, other)
	}
	for _, place := range free[6 : 6+g.IntN(3)] {
		g.fstab += fmt.Sprintf("tmpfs %s tmpfs %s 0 0\n", place, pick(g, "defaults", "nofail", "_netdev", "noauto",
			"x-systemd.automount", "x-systemd.after="+other(), "nofail,x-systemd.requires="+other(),
			"x-systemd.before="+other(), "x-systemd.requires-mounts-for="+pick(g, places...)))
	}
	for _, place := range free[8 : 8+g.IntN(3)] {
		m := mount{
			Source: pick(g, places...) + "/source", Mountpoint: place, Recursive: g.oneIn(3), Optional: g.oneIn(4),
		}
		if first, second := other(), other(); first != second {
			m.After, m.Before = g.some(first), g.some(second)
		}
		g.Mounts = append(g.Mounts, m)
	}
	return g.finish().Spec
}

func unitOf(place, kind string) string { return strings.ReplaceAll(place[1:], "/", "-") + "." + kind }

func (g *generator) addUnit(name string, other func() string) {
	text := "[Unit]\n"
	if g.oneIn(3) {
		text += "DefaultDependencies=no\n"
	}
	for _, key := range []string{"After", "Before", "Wants"} {
		if named := other(); g.oneIn(5) && named != name {
			text += key + "=" + named + "\n"
		}
	}
	if g.oneIn(8) {
		text += pick(g, "RequiresMountsFor=", "WantsMountsFor=") + pick(g, places...) + "\n"
	}
	text += g.typeSection(name) + "[Install]\nWantedBy=" +
		pick(g, "multi-user.target", "multi-user.target", "local-fs.target", "sysinit.target", "remote-fs.target") +
		"\n"
	g.Systemd.Units = append(g.Systemd.Units, unit{name, !g.oneIn(5), text})
}

func (g *generator) typeSection(name string) string {
	stem, kind, _ := strings.Cut(name, ".")
	place, somewhere := "/"+strings.ReplaceAll(stem, "-", "/"), pick(g, places...)
	switch kind {
	case "service":
		return "[Service]\nExecStart=/usr/bin/true\n" + pick(g, "", "", "StateDirectory=s", "LogsDirectory=s",
			"CacheDirectory=s", "RuntimeDirectory=s", "ConfigurationDirectory=s", "PrivateTmp=yes", "DynamicUser=yes",
			"WorkingDirectory="+somewhere, "StandardOutput=null", "BusName=org.example."+stem) + "\n"
	case "socket":
		return "[Socket]\n" +
			pick(g, "ListenStream=8080", "ListenStream="+somewhere+"/s", "ListenFIFO="+somewhere+"/f") + "\n"
	case "path":
		return "[Path]\n" + pick(g, "PathChanged=", "PathExists=", "DirectoryNotEmpty=") + somewhere + "/p\n"
	case "timer":
		return "[Timer]\n" + pick(g, "OnBootSec=1h", "OnCalendar=daily", "OnCalendar=daily\nPersistent=yes") + "\n"
	case "mount":
		return "[Mount]\nWhere=" + place + "\n" + pick(g, "What=tmpfs\nType=tmpfs", "What=/dev/vdb\nOptions=nofail",
			"What=/dev/vdb", "What=server:/share\nType=nfs", "What=/dev/vdb\nOptions=_netdev",
			"What="+somewhere+"/source\nOptions=bind") + "\n"
	case "automount":
		return "[Automount]\nWhere=" + place + "\n"
	case "swap":
		return "[Swap]\nWhat=" + place + "\n"
	}
	return ""
}
