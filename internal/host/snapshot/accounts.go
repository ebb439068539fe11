package snapshot

import (
	"slices"
	"strings"

	"github.com/fcos-prep/fcos-prep/internal/model/distro"
	"github.com/fcos-prep/fcos-prep/internal/model/machine"
	"github.com/fcos-prep/fcos-prep/internal/syntax/paths"
	"github.com/fcos-prep/fcos-prep/internal/syntax/sysusers"
	"github.com/fcos-prep/fcos-prep/pkg/users"
)

func (t *tree) accounts() (accounts distro.Accounts) {
	for _, directory := range []string{"/usr/share/baselayout", "/usr/lib"} {
		if t.kind(directory+"/passwd") == paths.File {
			accounts.VendorDirectory = directory
		}
	}
	accounts.Users = t.table(machine.Passwd, accounts.VendorDirectory)
	accounts.Groups = t.table(machine.Group, accounts.VendorDirectory)
	// One name is enough: a shadow line too few does no harm, and one too many does.
	for line := range strings.Lines(t.read("/etc/shadow")) {
		name, _, _ := strings.Cut(line, ":")
		if accounts.Users.Line(name) != "" && !slices.Contains(accounts.Users.InEtc, name) {
			accounts.ShadowListsVendor = true
		}
	}
	t.addSysusers(&accounts)
	return accounts
}

// table returns the accounts of one database. A line in /etc beats the vendor's, as it does in NSS.
func (t *tree) table(database machine.Database, vendorDirectory string) (table distro.Table) {
	seen := map[string]bool{}
	for _, directory := range []string{"/etc", vendorDirectory} {
		for line := range strings.Lines(t.read(directory + "/" + string(database))) {
			line = strings.TrimSpace(line)
			name, _, err := database.ParseLine(line)
			if err != nil || seen[name] || strings.HasPrefix(name, "#") {
				continue
			}
			fields := strings.Split(line, ":")
			fields[1] = "x" // A snapshot holds no password hash.
			if database == machine.Passwd {
				fields[4] = "" // The comment is free text.
			}
			seen[name] = true
			table.Lines = append(table.Lines, strings.Join(fields, ":"))
			if directory == "/etc" {
				table.InEtc = append(table.InEtc, name)
			}
		}
	}
	return table
}

// addSysusers adds the accounts that are in no file until systemd-sysusers has run.
func (t *tree) addSysusers(accounts *distro.Accounts) {
	add := func(table *distro.Table, name, number string) {
		if _, known := table.Packaged[name]; known || table.Line(name) != "" || !distro.IsName(name) {
			return
		}
		if table.Packaged == nil {
			table.Packaged = map[string]*users.ID{}
		}
		table.Packaged[name] = nil
		if id, err := users.ParseID(number); err == nil {
			table.Packaged[name] = &id
		}
	}
	for _, file := range t.settingFiles(".conf", vendorAndLocal("sysusers.d")...) {
		for _, entry := range sysusers.Parse(t.read(file)) {
			id, primaryGroup, _ := strings.Cut(entry.ID, ":")
			switch entry.Type {
			case sysusers.User:
				add(&accounts.Users, entry.Name, id)
				if primaryGroup == "" {
					add(&accounts.Groups, entry.Name, id)
				}
			case sysusers.Group:
				add(&accounts.Groups, entry.Name, id)
			case sysusers.Membership:
				add(&accounts.Users, entry.Name, "")
				add(&accounts.Groups, entry.ID, "")
			}
		}
	}
}
