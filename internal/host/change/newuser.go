package change

import (
	"cmp"
	"fmt"
	"path"
	"strings"

	"github.com/fcos-prep/fcos-prep/internal/config/ignition"
	"github.com/fcos-prep/fcos-prep/internal/host"
	"github.com/fcos-prep/fcos-prep/internal/model/machine"
	"github.com/fcos-prep/fcos-prep/internal/syntax/paths"
	"github.com/fcos-prep/fcos-prep/pkg/users"
)

// createUser gives useradd the options that Ignition gives it.
func (p *planning) createUser(wanted ignition.User) error {
	home := cmp.Or(wanted.Home, path.Join(p.useraddDefault("HOME", "/home"), wanted.Name))
	gid, groupErr := p.primaryGroupOfNewUser(wanted)
	idErr := p.accounts.checkIDIsFree(machine.Passwd, wanted.UID)
	if err := cmp.Or(idErr, groupErr, p.checkNewHome(wanted, home)); err != nil {
		return err
	}
	useradd := accountCommand{"useradd", "--password", "*"}.
		withOption("--home-dir", wanted.Home).
		withFlag(wanted.NoCreateHome, "--no-create-home").
		withFlag(!wanted.NoCreateHome, "--create-home").
		withFlag(wanted.NoUserGroup, "--no-user-group").
		withFlag(wanted.System, "--system").
		withFlag(wanted.NoLogInit, "--no-log-init").
		withID("--uid", wanted.UID).
		withOption("--comment", wanted.Gecos).
		withOption("--gid", wanted.PrimaryGroup).
		withOption("--shell", wanted.Shell)
	item := "user " + wanted.Name
	action := p.accountAction(host.Creates, item, "create "+item, useradd.on(wanted.Name))
	action.Byproducts = p.byproductsOfUseradd(wanted, home)

	p.accounts.add(machine.Passwd, fmt.Sprintf("%s:x:%d:%d::%s:", wanted.Name, idOrComing(wanted.UID), gid, home))
	p.accounts.passwords[accountKey{machine.Passwd, wanted.Name}] = "*"
	if wanted.PrimaryGroup == "" && !wanted.NoUserGroup {
		p.accounts.add(machine.Group, fmt.Sprintf("%s:x:%d:", wanted.Name, gid))
	}
	if place, _ := host.Follow(p.node, home); !wanted.NoCreateHome && !host.Exists(p.node, place) {
		p.future.objects[place] = host.Object{Kind: paths.Directory, Mode: 0o700, UID: idOrComing(wanted.UID), GID: gid}
	}
	return nil
}

func (p *planning) primaryGroupOfNewUser(wanted ignition.User) (users.ID, error) {
	if wanted.PrimaryGroup != "" {
		return p.idOf(machine.Group, ignition.Owner{Name: wanted.PrimaryGroup}, 0)
	}
	if _, exists := p.accounts.group(wanted.Name); exists && !wanted.NoUserGroup {
		return 0, &blocker{
			reason: "a group has its name, so useradd cannot give it a group of its own",
			cure:   "set primary_group, or give the user another name",
		}
	}
	return comingID, nil
}

// checkNewHome fails if useradd would make the home in the wrong place, or would find someone else's directory there.
func (p *planning) checkNewHome(wanted ignition.User, home string) error {
	if wanted.NoCreateHome || wanted.Generated {
		return nil
	}
	place, usersLink := host.Follow(p.node, home)
	if usersLink != "" {
		return usersLinkBlocker(usersLink)
	}
	if absent := p.inspector.AbsentFilesystem(place, p.mountTable); absent != "" && p.whole.IgnitionMounts(absent) {
		return notMounted("its home", absent)
	}
	found, err := p.describe(place)
	isSystemDirectory, _ := p.whole.SystemDirectory(place)
	isShared := isSystemDirectory || place == "/" || wanted.System
	if err != nil || !found.Exists() || isShared || found.UID == idOrComing(wanted.UID) {
		return err
	}
	return &blocker{
		reason: fmt.Sprintf("its home, %s, exists already and belongs to uid %d", place, found.UID),
		cure:   "move that away, or give the user another home",
	}
}

// byproductsOfUseradd returns the home, the copies of the skeleton in it, and the mailbox, as far as they are missing.
func (p *planning) byproductsOfUseradd(wanted ignition.User, home string) map[string]host.Object {
	byproducts := map[string]host.Object{}
	var addTree func(from, to string)
	addTree = func(from, to string) {
		if object, err := host.Examine(p.node, from); err == nil && object.Exists() {
			byproducts[to] = object
			if object.Kind == paths.Directory {
				for _, name := range p.node.List(from) {
					addTree(path.Join(from, name), path.Join(to, name))
				}
			}
		}
	}
	if place, _ := host.Follow(p.node, home); !wanted.NoCreateHome && !host.Exists(p.node, place) {
		byproducts[place] = host.Object{Kind: paths.Directory}
		addTree(skeleton, place)
	}
	if mailbox, _ := host.Follow(p.node, "/var/spool/mail/"+wanted.Name); !host.Exists(p.node, mailbox) {
		byproducts[mailbox] = host.Object{Kind: paths.File, SHA256: host.HashOf("")}
	}
	return byproducts
}

// useraddDefault returns a setting of /etc/default/useradd.
func (p *planning) useraddDefault(key, otherwise string) string {
	text, _ := p.node.ReadFile("/etc/default/useradd")
	for line := range strings.Lines(text) {
		if value, isSet := strings.CutPrefix(strings.TrimSpace(line), key+"="); isSet {
			return strings.Trim(value, `"`)
		}
	}
	return otherwise
}
