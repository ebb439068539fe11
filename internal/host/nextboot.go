package host

import (
	"iter"
	"path"
	"slices"
	"strings"

	"github.com/fcos-prep/fcos-prep/internal/config/ignition"
	"github.com/fcos-prep/fcos-prep/internal/emit"
	"github.com/fcos-prep/fcos-prep/internal/model/machine"
	"github.com/fcos-prep/fcos-prep/internal/plan"
	"github.com/fcos-prep/fcos-prep/internal/syntax/paths"
	"github.com/fcos-prep/fcos-prep/internal/syntax/systemd"
	"github.com/fcos-prep/fcos-prep/internal/syntax/tmpfiles"
)

// This file finds what someone has put on the node that changes an item at its next start.

func (s subject) nextBoot(causes []string) {
	for _, cause := range causes {
		s.add(Differs, aspectNextBoot, "as configured", cause)
	}
}

// foreignFiles yields the path and text of each .conf file in a directory that is not the config's.
func (v *verifier) foreignFiles(directory string) iter.Seq2[string, string] {
	return func(yield func(string, string) bool) {
		for _, name := range v.node.List(directory) {
			file := directory + "/" + name
			if path.Ext(name) != ".conf" || v.writes(file) || v.Whole.ChangeTo(file) == machine.Rewritten {
				continue
			}
			if text, err := v.node.ReadFile(file); err == nil && !ignition.IsGenerated(text) && !yield(file, text) {
				return
			}
		}
	}
}

func (v *verifier) foreignDropins(unit systemd.UnitName) (causes []string) {
	// A child that cannot be seen may have written any of them.
	if v.Whole.Config.Partial {
		return nil
	}
	for _, directory := range []string{systemd.UnitDirectory, "/usr/local/lib/systemd/system"} {
		for _, name := range append([]systemd.UnitName{unit}, unit.Families()...) {
			for file, text := range v.foreignFiles(directory + "/" + string(name) + ".d") {
				settings := systemd.Parse(text)
				if i := slices.IndexFunc(settings,
					func(s systemd.Setting) bool { return changesUnit(s.Key, name == unit) }); i >= 0 {
					causes = append(causes, "the drop-in "+file+", which sets "+settings[i].Key+"=")
				}
			}
		}
	}
	return causes
}

// changesUnit takes a drop-in for a whole family, such as a timeout for all services, for a policy of the site's.
func changesUnit(key string, isOwn bool) bool {
	if isOwn {
		return key != "Description" && key != "Documentation"
	}
	return slices.ContainsFunc([]string{"What", "Where", "Type", "Options", "ExecStart", "ExecCondition", "Condition",
		"Assert", "User", "RootDirectory"}, func(prefix string) bool { return strings.HasPrefix(key, prefix) })
}

// maskedHolders names the mounts above a mount's paths that will not come up again.
func (v *verifier) maskedHolders(mount *plan.Mount, table *mountTable) (causes []string) {
	for _, holder := range table.all {
		unit := systemd.PathUnit(holder.Mountpoint, systemd.Mount)
		if !paths.Within(mount.Source, holder.Mountpoint) && !paths.Below(mount.Mountpoint, holder.Mountpoint) {
			continue
		}
		if target, _ := v.node.Readlink(unit.File()); target == masked {
			causes = append(causes, "the mask of "+string(unit)+", which holds one of its paths")
		}
	}
	return slices.Compact(causes)
}

func (v *verifier) foreignTmpfiles(mount *plan.Mount) (causes []string) {
	if mount.Owner.IsZero() {
		return nil
	}
	for file, text := range v.foreignFiles("/etc/tmpfiles.d") {
		if slices.ContainsFunc(tmpfiles.Parse(text), func(entry tmpfiles.Entry) bool {
			place := v.Whole.Resolve(entry.Path)
			reaches := func(p string) bool { return p == place || entry.IsRecursive() && paths.Below(p, place) }
			return entry.Adjusts() && (reaches(mount.Source) || reaches(mount.Mountpoint)) && mount.IsResetBy(entry)
		}) && mount.OwnerAgain == nil {
			causes = append(causes, file+", which gives the source another owner or mode")
		}
	}
	return causes
}

// foreignNVIDIAOptions finds those that beat ours: the last value counts.
func (v *verifier) foreignNVIDIAOptions() (causes []string) {
	ours := v.tag.NVIDIAOptionsFile()
	text, _ := v.node.ReadFile(ours)
	wanted := emit.NVIDIAOptions(text)
	for file, text := range v.foreignFiles(paths.Parent(ours)) {
		for _, name := range []string{"UID", "GID", "Mode"} {
			if value := emit.NVIDIAOptions(text)[name]; file > ours && value != "" && wanted[name] != "" &&
				value != wanted[name] {
				causes = append(causes, file+", which sets NVreg_DeviceFile"+name)
			}
		}
	}
	return causes
}
