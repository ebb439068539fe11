//go:build linux

package harness

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/fcos-prep/fcos-prep/internal/model/distro"
	"github.com/fcos-prep/fcos-prep/pkg/users"
)

// identity returns the files that make Debian pass for the system.
func (i Image) identity() map[string]string {
	system := i.system()
	files := map[string]string{
		"os-release": i.osRelease + "NAME=\"Stand-in for " + system.Name + "\"\n", "present": "", "absent": "",
	}
	for _, file := range slices.Sorted(maps.Keys(system.FilesBeforeIgnition)) {
		files["present"] += file + "\n"
	}
	for _, file := range slices.Sorted(maps.Keys(system.AbsentFiles)) {
		files["absent"] += file + "\n"
	}
	for name, lines := range system.Software.SSHD {
		files["sshd_config.d/"+name] = strings.Join(lines, "\n") + "\n"
	}
	ids := drawIDs(system.Accounts)
	for database, table := range map[string]distro.Table{"passwd": system.Accounts.Users,
		"group": system.Accounts.Groups} {
		for _, line := range accountLines(table, ids, database == "passwd") {
			name, _, _ := strings.Cut(line, ":")
			inEtc := slices.Contains(table.InEtc, name)
			if inEtc {
				files["etc."+database] += line + "\n"
			}
			// Flatcar's vendor files hold every account; ostree's only those that are not in /etc.
			if !inEtc || i.layout == "flatcar" {
				files["vendor."+database] += line + "\n"
			}
		}
	}
	return files
}

// drawIDs gives an id to each account whose id the system does not pin. None is
// that of the facts, so that nothing can come to rely on it.
func drawIDs(accounts distro.Accounts) map[string]users.ID {
	ids, next := map[string]users.ID{}, users.ID(449)
	if accounts.PackageIDs != nil {
		next = accounts.PackageIDs.Last
	}
	for _, table := range []distro.Table{accounts.Users, accounts.Groups} {
		for _, name := range slices.Concat(table.Unpinned, slices.Sorted(maps.Keys(table.Packaged))) {
			if fixed := table.Packaged[name]; fixed != nil {
				ids[name] = *fixed
			} else if ids[name] == 0 {
				ids[name], next = next, next-1
			}
		}
	}
	// Debian's own services run as these.
	for offset, name := range debianAccounts {
		if ids[name] == 0 {
			ids[name] = users.ID(450 + offset)
		}
	}
	return ids
}

var debianAccounts = []string{"messagebus", "systemd-network", "systemd-resolve"}

func accountLines(table distro.Table, ids map[string]users.ID, ofUsers bool) []string {
	var lines []string
	for _, line := range table.Lines {
		if name, _, _ := strings.Cut(line, ":"); !slices.Contains(table.Unpinned, name) {
			lines = append(lines, line)
		}
	}
	for _, name := range slices.Concat(table.Unpinned, slices.Sorted(maps.Keys(table.Packaged)), debianAccounts) {
		switch members := table.Line(name); {
		case slices.ContainsFunc(lines, func(line string) bool { return strings.HasPrefix(line, name+":") }):
		case ofUsers:
			lines = append(lines, fmt.Sprintf("%s:x:%d:%[2]d::/:/usr/sbin/nologin", name, ids[name]))
		default:
			lines = append(lines,
				fmt.Sprintf("%s:x:%d:%s", name, ids[name], members[strings.LastIndex(members, ":")+1:]))
		}
	}
	return lines
}
