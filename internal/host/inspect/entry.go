package inspect

import (
	"cmp"
	"path"
	"slices"
	"strconv"

	"github.com/fcos-prep/fcos-prep/internal/config/ignition"
	"github.com/fcos-prep/fcos-prep/internal/host"
	"github.com/fcos-prep/fcos-prep/internal/input/spec"
	"github.com/fcos-prep/fcos-prep/internal/model/distro"
	"github.com/fcos-prep/fcos-prep/internal/model/machine"
	"github.com/fcos-prep/fcos-prep/internal/plan"
	"github.com/fcos-prep/fcos-prep/internal/syntax/paths"
)

// Entry is a hand-written file, directory or link as the node has it.
type Entry struct {
	Wanted machine.Entry
	Excuse Excuse
	// IsHardLinked says that a hard link and its target are one file. Nothing else is compared for a hard link.
	IsHardLinked bool
	// Err is fs.ErrNotExist for a missing entry.
	Err error
	// Kind is set if the entry exists. The fields below are set only if it is of the wanted kind.
	Kind *Value[paths.Kind]
	// Target is where a symlink leads.
	Target    *Value[string]
	Contents  *Contents
	Ownership *Ownership
	// OwnershipExcuse is a further excuse, which covers only Ownership.
	OwnershipExcuse Excuse
}

func (in *Inspector) entries() (entries []Entry) {
	for _, wanted := range in.wanted.Whole.Entries {
		if !wanted.Generated {
			entries = append(entries, in.entry(wanted))
		}
	}
	return entries
}

func (in *Inspector) entry(wanted machine.Entry) Entry {
	entry := Entry{Wanted: wanted, Excuse: in.ExcuseForPath(wanted.Place)}
	if wanted.Hard {
		entry.IsHardLinked = in.node.IsSameFile(wanted.Path, wanted.Target)
		return entry
	}
	info, err := in.node.Lstat(wanted.Path)
	if err != nil {
		entry.Err = err
		return entry
	}
	entry.Kind = compare(wanted.Kind, info.Kind())
	if entry.Kind.Differs() {
		return entry
	}
	if wanted.Kind == paths.Link {
		target, _ := in.node.Readlink(wanted.Path)
		entry.Target = compare(path.Clean(wanted.Target), path.Clean(target))
	} else if len(wanted.Texts()) > 0 {
		entry.Contents = in.contents(wanted.Path, wanted.Texts(), wanted.Contents != nil)
	}
	ownership := in.ownershipOfEntry(wanted, info)
	// If a mount sets the owner of its source, that has the last word, and is compared with the mount.
	if ownership != (wantedOwnership{}) && !in.mountSetsOwner(wanted.Place) {
		entry.Ownership = in.ownership(ownership, info, nil)
		entry.OwnershipExcuse = excuseIf(in.wanted.Whole.ChangeTo(wanted.Place) != machine.Kept, OwnerAdjusted)
	}
	return entry
}

// ExcuseForPath says why a path that Ignition wrote may be gone or changed by now.
func (in *Inspector) ExcuseForPath(place string) Excuse {
	whole := in.wanted.Whole
	access := whole.System.Access(place)
	holder := whole.MountHolding(place)
	isCovered := holder != nil && holder.Source != holder.Where && !whole.IgnitionMounts(whole.Resolve(holder.Where))
	isSystems := slices.Contains([]string{distro.ResolvConf, "/etc/machine-id", "/etc/adjtime"}, place)
	return cmp.Or(
		excuseIf(access == distro.Volatile || access == distro.Kernel, VolatilePath),
		excuseIf(isCovered, CoveredByConfigsMount),
		excuseIf(isSystems, RewrittenBySystem),
		excuseIf(in.isRewrittenByConfig(place), ChangedByOwnCommand),
	)
}

// ownershipOfEntry returns the owner, group and mode that Ignition gives an entry.
//
// What the entry names counts first. A file with contents is made anew, so it also has Ignition's defaults: the mode
// 0644, the owner root, and root's group unless its directory is setgid. Any other entry keeps what it had.
func (in *Inspector) ownershipOfEntry(entry machine.Entry, found host.FileInfo) wantedOwnership {
	const setgid, specialBits = 0o2000, 0o7000
	var wanted wantedOwnership
	if entry.Contents != nil {
		wanted.user = "0"
		wanted.mode = new(spec.Mode(0o644))
		if parent, err := in.node.Stat(paths.Parent(entry.Path)); err == nil && parent.Mode&setgid == 0 {
			wanted.group = "0"
		}
	}
	if entry.Mode != nil {
		wanted.mode = new(spec.Mode(*entry.Mode))
		if in.wanted.Whole.Config.MayLoseSpecialBits() && found.Mode&specialBits == 0 {
			*wanted.mode &= 0o777
		}
	}
	wanted.user = cmp.Or(idOrName(entry.User), wanted.user)
	wanted.group = cmp.Or(idOrName(entry.Group), wanted.group)
	return wanted
}

func idOrName(owner ignition.Owner) string {
	if owner.ID != nil {
		return strconv.Itoa(*owner.ID)
	}
	return owner.Name
}

func (in *Inspector) mountSetsOwner(place string) bool {
	setsOwner := func(step plan.Step) bool { return step.Path == place && !step.Owner.IsZero() }
	return slices.ContainsFunc(in.wanted.Plan.Mounts, func(mount *plan.Mount) bool {
		return slices.ContainsFunc(mount.Steps, setsOwner)
	})
}
