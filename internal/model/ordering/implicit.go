package ordering

import (
	"slices"

	"github.com/fcos-prep/fcos-prep/internal/model/machine"
	"github.com/fcos-prep/fcos-prep/internal/syntax/paths"
	"github.com/fcos-prep/fcos-prep/internal/syntax/systemd"
)

type names = []systemd.UnitName

// addImplicit adds what each unit type's manual page lists as default and implicit dependencies.
func (b *Boot) addImplicit(source *machine.Unit) {
	if !source.Defined {
		return
	}
	u := b.unit(source.Name)
	u.hasDefaults = !systemd.IsFalse(source.Last("Unit", "DefaultDependencies").Value)
	var after, before names
	switch source.Name.Type() {
	case systemd.Service:
		after = names{systemd.Sysinit, systemd.Basic}
	case systemd.Socket:
		after, before = names{systemd.Sysinit}, names{"sockets.target"}
	case systemd.Path:
		after, before = names{systemd.Sysinit}, names{"paths.target"}
	case systemd.Timer:
		after = names{systemd.Sysinit}
	case systemd.Swap:
		before = names{"swap.target"}
	case systemd.Automount:
		after, before = names{systemd.LocalFSPre}, names{systemd.LocalFS}
		b.unit(systemd.UnitName(source.Name.Stem() + string(systemd.Mount))).pulled = true
		if where := source.Mountpoint(); where != "" {
			b.needMounts(u, paths.Parent(where), source.WhereSetting().Pos())
		}
	default:
	}
	if u.hasDefaults {
		b.order(u, after, before)
	}
}

func (b *Boot) addMount(mount *machine.Mount) {
	u := b.unit(mount.Name)
	if mount.Where == "" {
		return
	}
	b.needMounts(u, mount.Where, mount.WhereSetting().Pos())
	if mount.Source != "" && (mount.IsBind() || !mount.IsRemote()) {
		b.needMounts(u, mount.Source, mount.Last("Mount", "What").Pos())
	}
	if !u.hasDefaults || paths.WithinAny(mount.Where, "/proc", "/sys", "/dev") {
		return
	}
	after, before := names{systemd.LocalFSPre}, names{systemd.LocalFS}
	if mount.IsRemote() {
		after, before = names{systemd.RemoteFSPre, systemd.Network, systemd.NetworkOnline}, names{systemd.RemoteFS}
		u.pull(b.unit(systemd.NetworkOnline))
	}
	if mount.HasOption("nofail") {
		before = nil
	}
	b.order(u, after, before)
}

// addTargetDefaults orders a target after what it pulls in, unless the reverse
// is written (systemd.target(5)). The filesystem targets and basic.target opt out.
func (b *Boot) addTargetDefaults() {
	for _, target := range b.units {
		if target.name.Type() != systemd.Target || !target.hasDefaults && target.name != systemd.MultiUser {
			continue
		}
		for _, member := range target.pulls {
			if member.hasDefaults && !slices.ContainsFunc(member.after, func(w wait) bool { return w.on == target }) {
				target.waitFor(wait{on: member})
			}
		}
	}
}
