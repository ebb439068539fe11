// Package specgen makes specs from a seed, for tests: awkward paths, nesting,
// options and accounts. With each spec come assertions for the booted node,
// written down as the items are drawn and so without any code of the product.
package specgen

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
)

// Case is a spec that suits every target, as JSON, and its assertions in the words of the boot harness.
type Case struct {
	Spec, Check string
}

type mount struct {
	Source     string   `json:"source"`
	Mountpoint string   `json:"mountpoint"`
	Type       string   `json:"type,omitempty"`
	Recursive  bool     `json:"recursive,omitempty"`
	Options    []string `json:"options,omitempty"`
	User       string   `json:"user,omitempty"`
	Mode       string   `json:"mode,omitempty"`
	After      []string `json:"after,omitempty"`
	Before     []string `json:"before,omitempty"`
	RequiredBy []string `json:"required_by,omitempty"`
	Optional   bool     `json:"optional,omitempty"`

	isFile, isUnbindable bool
	// independent mounts have a source and a mountpoint outside all others.
	independent bool
}

type file struct {
	Path     string `json:"path"`
	Mode     int    `json:"mode,omitempty"`
	Contents struct {
		Inline string `json:"inline"`
	} `json:"contents"`
}

type user struct {
	Name   string   `json:"name"`
	UID    int      `json:"uid,omitempty"`
	System bool     `json:"system,omitempty"`
	Home   string   `json:"home_dir,omitempty"`
	Groups []string `json:"groups,omitempty"`
}

type group struct {
	Name string `json:"name"`
}

type membership struct {
	User   string   `json:"user"`
	Groups []string `json:"groups"`
}

type spec struct {
	Mounts   []mount `json:"bind_mounts,omitempty"`
	Accounts struct {
		Promote struct {
			Users  []string `json:"users,omitempty"`
			Groups []string `json:"groups,omitempty"`
		} `json:"promote"`
		Users       []user       `json:"system_users,omitempty"`
		Groups      []group      `json:"system_groups,omitempty"`
		Memberships []membership `json:"memberships,omitempty"`
	} `json:"accounts"`
	Storage struct {
		Files []file `json:"files,omitempty"`
	} `json:"storage"`
	Systemd struct {
		Units []unit `json:"units,omitempty"`
	} `json:"systemd,omitzero"`
	Passwd struct {
		Users []user `json:"users,omitempty"`
	} `json:"passwd,omitzero"`
}

type generator struct {
	*rand.Rand
	spec
	check strings.Builder
	names int
	fstab string
}

// Generate returns the case for a seed. No target refuses it.
func Generate(seed uint64) Case {
	g := newGenerator(seed)
	g.ownSections()
	return g.finish()
}

// AmongUsers returns Generate's case on a node where users can write above every source and mountpoint in /var.
func AmongUsers(seed uint64) Case {
	g := newGenerator(seed)
	g.ownSections()
	g.addFile("/etc/tmpfiles.d/open.conf", "z /var 0775 root wheel\n")
	return g.finish()
}

func newGenerator(seed uint64) *generator { return &generator{Rand: rand.New(rand.NewPCG(seed, 0))} }

func (g *generator) ownSections() {
	g.accounts()
	for range 3 + g.IntN(8) {
		g.addMount()
	}
}

func (g *generator) addFile(path, contents string) {
	added := file{Path: path, Mode: 0o644}
	added.Contents.Inline = contents
	g.Storage.Files = append(g.Storage.Files, added)
}

func (g *generator) finish() Case {
	if g.fstab != "" {
		g.addFile("/etc/fstab", g.fstab)
	}
	g.Shuffle(len(g.Mounts), func(i, j int) { g.Mounts[i], g.Mounts[j] = g.Mounts[j], g.Mounts[i] })
	text, err := json.MarshalIndent(g.spec, "", " ")
	if err != nil {
		panic(err)
	}
	return Case{string(text), g.check.String()}
}

func (g *generator) oneIn(n int) bool { return g.IntN(n) == 0 }

func pick[T any](g *generator, from ...T) T { return from[g.IntN(len(from))] }

func (g *generator) some(from ...string) []string {
	return slices.DeleteFunc(from, func(string) bool { return !g.oneIn(3) })
}

// assert writes a line of the check, with each word quoted for the shell.
func (g *generator) assert(words ...string) {
	for _, word := range words {
		g.check.WriteString("'" + strings.ReplaceAll(word, "'", `'\''`) + "' ")
	}
	g.check.WriteString("\n")
}

// name returns a path element that no other item has. It is short, so that nested ones fit a unit name.
func (g *generator) name() string {
	g.names++
	oddity := pick(g, "", "", "-", " ", "%n", "é", `"`, "'", `\`, "@", "$", "#", ";", ",", "=", "*", "[", "._", "~",
		"&")
	return fmt.Sprintf("%s%s%d", pick(g, "", "a", ".", "B"), oddity, g.names)
}

func (g *generator) accounts() {
	a := &g.Accounts
	a.Promote.Users, a.Promote.Groups = g.some("nobody", "operator", "sshd", "root"),
		g.some("video", "render", "kvm", "wheel", "nobody")
	for _, name := range a.Promote.Users {
		g.assert("appears_once", name, "/etc/passwd", "/etc/shadow")
	}
	for _, name := range a.Promote.Groups {
		g.assert("appears_once", name, "/etc/group", "/etc/gshadow")
	}
	groups := []string{"video", "render", "wheel", "disk"}
	for _, name := range g.some("team", "a.b", "svc-0") {
		a.Groups, groups = append(a.Groups, group{name}), append(groups, name)
	}
	for i, name := range g.some("svc-0", "_daemon", "Upper", "audio", "a.b") {
		u := user{Name: name, Groups: g.some(slices.Clone(groups)...)}
		if g.oneIn(2) {
			u.UID = 600 + i
			g.assert("prints", fmt.Sprint(u.UID), "id", "-u", name)
		}
		if g.oneIn(2) {
			u.Home = pick(g, "/home/", "/var/lib/homes/") + g.name()
			g.assert("prints", name, "stat", "--format=%U", u.Home)
		}
		a.Users = append(a.Users, u)
		g.assert("appears_once", name, "/etc/passwd", "/etc/shadow", "/etc/group", "/etc/gshadow")
		g.assert(append([]string{"is_member", name}, u.Groups...)...)
	}
}

// earlier returns a directory mount drawn before, if the draw finds one that suits.
func (g *generator) earlier(suits func(mount) bool) (mount, bool) {
	if len(g.Mounts) == 0 {
		return mount{}, false
	}
	m := pick(g, g.Mounts...)
	return m, !m.isFile && strings.Count(m.Mountpoint, "/") < 6 && suits(m)
}

func (g *generator) addMount() {
	m := mount{
		Source:     pick(g, "/var/lib/", "/srv/", "/var/opt/") + g.name(),
		Mountpoint: pick(g, "/mnt/", "/var/mnt/", "/home/m/", "/etc/m/") + g.name(),
	}
	m.independent = true
	freshSource := true
	if holder, ok := g.earlier(func(m mount) bool { return !m.isUnbindable }); ok && g.oneIn(3) {
		m.Source, freshSource = holder.Mountpoint+"/"+g.name(), false
	} else if twin, ok := g.earlier(func(m mount) bool { return m.independent }); ok && g.oneIn(4) {
		m.Source, freshSource = twin.Source, false
	} else if g.oneIn(5) {
		m.isFile = true
		g.addFile(m.Source, m.Source)
	}
	if parent, ok := g.earlier(func(mount) bool { return true }); ok && g.oneIn(2) {
		m.Mountpoint = parent.Mountpoint + "/" + g.name()
	} else if outer, ok := g.earlier(func(m mount) bool { return m.independent }); ok && freshSource && g.oneIn(3) {
		// With a fresh source it waits for nothing, so the outer mount can wait for it without a cycle.
		m.Mountpoint = outer.Source + "/" + g.name()
		defer g.assertCarried(outer, m)
	} else if freshSource && g.oneIn(6) {
		m.Mountpoint = m.Source
	}
	m.independent = freshSource && strings.Count(m.Mountpoint, "/") <= 3 && m.Mountpoint != m.Source &&
		!g.isInside(m.Mountpoint)
	g.decorate(&m, freshSource)
	g.Mounts = append(g.Mounts, m)
}

func (g *generator) isInside(path string) bool {
	return slices.ContainsFunc(g.Mounts, func(m mount) bool {
		return strings.HasPrefix(path, m.Mountpoint+"/") || strings.HasPrefix(path, m.Source+"/")
	})
}

func (g *generator) decorate(m *mount, ownsSource bool) {
	g.assert("is_bound", m.Source, m.Mountpoint)
	m.Recursive = g.oneIn(2)
	flags := []string{"has_flags", m.Mountpoint}
	for _, pair := range [][2]string{{"ro", "rw"}, {"noexec", "exec"}, {"nosuid", "suid"}, {"nodev", "dev"}} {
		if g.oneIn(3) {
			m.Options, flags = append(m.Options, pair[0]), append(flags, pair[0])
		} else if g.oneIn(4) {
			m.Options, flags = append(m.Options, pair[1]), append(flags, "-"+pair[0])
		}
	}
	g.assert(flags...)
	if g.oneIn(2) {
		propagation := pick(g, "shared", "slave", "private", "unbindable")
		m.Options, m.isUnbindable = append(m.Options, pick(g, "", "r")+propagation), propagation == "unbindable"
		if shown := map[string]string{"private": "private",
			"unbindable": "private,unbindable"}[propagation]; shown != "" {
			g.assert("has_propagation", m.Mountpoint, shown)
		}
	}
	if ownsSource && len(g.Accounts.Users) > 0 && g.oneIn(3) {
		m.User, m.Mode = pick(g, g.Accounts.Users...).Name, pick(g, "750", "1777", "700")
		g.assert("has_owner", m.Mountpoint, m.User+":root "+m.Mode)
	}
	if g.oneIn(8) {
		m.After = []string{pick(g, "systemd-tmpfiles-setup.service", "dbus.service", "network-online.target")}
	}
}

// assertCarried checks that a recursive mount shows the inner one, with its own restrictions.
func (g *generator) assertCarried(outer, inner mount) {
	if !outer.Recursive || g.Mounts[len(g.Mounts)-1].isUnbindable {
		return
	}
	copied := outer.Mountpoint + strings.TrimPrefix(inner.Mountpoint, outer.Source)
	g.assert("is_bound", inner.Source, copied)
	restrictions := slices.DeleteFunc(slices.Clone(outer.Options), func(o string) bool {
		return o != "ro" && !strings.HasPrefix(o, "no")
	})
	g.assert(append([]string{"has_flags", copied}, restrictions...)...)
}
