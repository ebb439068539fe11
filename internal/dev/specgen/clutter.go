package specgen

import "fmt"

// Cluttered returns Generate's spec for a node that was booted empty. Its check, in the words of the harness's
// inventory.sh, puts other people's things in the way, and kills apply a few times before it lets it finish.
// All that was there must still be, also after a reboot, and an item with nothing in its way must be done.
func Cluttered(seed uint64) Case {
	g := newGenerator(seed)
	g.ownSections()
	g.check.Reset()
	g.check.WriteString("if ((BOOT == 1)); then\n{\n")
	g.assert("has_files", "/var/victim")
	for _, source := range g.Storage.Files {
		g.assert("install", "-D", "--mode=644", "/etc/group", source.Path)
	}
	g.Storage.Files = nil
	g.clutterAccounts()
	g.clutterPaths()
	g.check.WriteString("inventory >$kept/lasting\n")
	for _, m := range g.Mounts {
		if g.oneIn(6) {
			g.assert(pick(g, "is_mounted_on", "has_mount_below"), m.Mountpoint)
		}
	}
	g.check.WriteString("inventory >$kept/all\n} 2>/dev/null\n")
	for range 4 {
		g.assert("killed_after", fmt.Sprintf("0.%02d", 4+g.IntN(70)))
		g.assert("prints", "", "lost", "all")
	}
	g.check.WriteString("fcos-prep apply spec.yaml >/run/applied 2>&1\nstatus=$?\n" +
		// Only something that was named may keep it from success.
		"prints $(grep -q 'is left as it is' /run/applied && echo 3 || echo 0) echo $status\n" +
		"fails grep 'note: cannot' /run/applied\n" +
		"prints '' sh -c 'fcos-prep apply spec.yaml 2>&1 | grep -E \"^(set|write|start|unmount|remove|enable) \"'\n" +
		"prints '' lost all\nprints '' gained all\nelse\nprints '' lost lasting\nfi\n")
	g.Mounts = append(g.Mounts, mount{Source: "/var/free/source", Mountpoint: "/var/free/shown", User: "core"})
	g.assert("is_bound", "/var/free/source", "/var/free/shown")
	return g.finish()
}

func (g *generator) clutterAccounts() {
	for _, u := range g.Accounts.Users {
		switch {
		case g.oneIn(4):
			g.assert("useradd", "--badname", "--create-home", "--shell=/bin/bash",
				pick(g, "--system", "--comment=Someone"), u.Name)
		case u.UID != 0 && g.oneIn(4):
			g.assert("useradd", fmt.Sprint("--uid=", u.UID), fmt.Sprint("taker", u.UID))
		case u.Home != "" && g.oneIn(2):
			g.assert(pick(g, "has_files", "has_owner_and_files", "is_roots_link", "is_users_link"), u.Home)
		}
	}
}

func (g *generator) clutterPaths() {
	for i, m := range g.Mounts {
		switch {
		case m.isFile:
			g.Mounts[i].Type = "file"
		// Without an owner, a source that root has linked to another directory is that directory, by right.
		case m.User != "" && g.oneIn(2):
			g.assert(pick(g, "has_owner_and_files", "is_roots_link", "is_users_link"), m.Source)
		case g.oneIn(4):
			g.assert(pick(g, "has_files", "has_owner_and_files", "is_users_link"), m.Source)
		case g.oneIn(5):
			g.assert(pick(g, "has_files", "is_roots_link", "is_users_link", "is_in_fstab"), m.Mountpoint)
		}
	}
}
