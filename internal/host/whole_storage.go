package host

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/fcos-prep/fcos-prep/internal/config/ignition"
	"github.com/fcos-prep/fcos-prep/internal/input/spec"
	"github.com/fcos-prep/fcos-prep/internal/model/machine"
	"github.com/fcos-prep/fcos-prep/internal/model/ordering"
	"github.com/fcos-prep/fcos-prep/internal/plan"
	"github.com/fcos-prep/fcos-prep/internal/syntax/systemd"
)

func (v *verifier) storage(storage ignition.Storage) {
	device := func(name, path string, origin ignition.Origin) {
		v.about(name, origin.At).holds(exists(v.node, path), aspectExists, "a device "+path, "none")
	}
	for _, disk := range storage.Disks {
		for _, partition := range disk.Partitions {
			// udev escapes any other character in the name of its link.
			if !partition.Deleted && plainLabel().MatchString(partition.Label) {
				device("partition "+partition.Label, "/dev/disk/by-partlabel/"+partition.Label, partition.Origin)
			}
		}
	}
	for _, array := range storage.Arrays {
		device("array "+array.Name, "/dev/md/"+strings.TrimPrefix(array.Name, "/dev/md/"), array.Origin)
	}
	for _, volume := range storage.Volumes {
		device("volume "+volume.Name, "/dev/mapper/"+volume.Name, volume.Origin)
	}
	for _, format := range storage.Formats {
		v.format(format)
	}
}

var plainLabel = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^[\w#+.:=@-]+$`)
})

func (v *verifier) format(format ignition.Format) {
	if format.Type == "" || format.Type == "none" {
		return
	}
	s, device := v.about("filesystem "+format.Device, format.At), format.Device
	// A new filesystem takes its device's old name with it.
	isByOldName := strings.HasPrefix(device, "/dev/disk/by-label/") || strings.HasPrefix(device, "/dev/disk/by-uuid/")
	if isByOldName && format.Label != nil && !exists(v.node, device) {
		device = "/dev/disk/by-label/" + *format.Label
	}
	if !exists(v.node, device) {
		s.excusedIf(isByOldName && format.Wipe && format.Label == nil, "a new filesystem has another name").
			add(Differs, aspectExists, "a device", "none")
		return
	}
	kind, label, err := v.node.Filesystem(device)
	if err != nil {
		s.failed(aspectFilesystem, format.Type, err)
		return
	}
	if s.equal(aspectFilesystem, format.Type, cmp.Or(kind, "none")); format.Label != nil {
		s.equal(aspectFilesystem, "label "+*format.Label, "label "+label)
	}
}

// handWrittenMounts checks those that every boot starts.
func (v *verifier) handWrittenMounts(table *mountTable) {
	boot := ordering.New(v.Whole)
	for _, mount := range v.Whole.Mounts() {
		isPlanned := slices.ContainsFunc(v.Plan.Mounts, func(m *plan.Mount) bool { return m.Unit == mount.Name })
		if !isPlanned && mount.Where != "" && boot.IsStarted(mount.Name) && !v.node.State(mount.Name).Skipped {
			v.handWrittenMount(mount, table)
		}
	}
}

func (v *verifier) handWrittenMount(mount *machine.Mount, table *mountTable) {
	where := v.Whole.Resolve(mount.Where)
	s := v.about("mount "+where, mount.At).
		excusedIf(v.Whole.Unit(mount.Name.WithType(systemd.Automount)) != nil, "it is mounted on demand").
		excusedIf(v.Whole.RunsOn([]string{"umount", "mount", "systemctl"}, where, mount.Where, string(mount.Name)),
			byOwnCommand)
	stack := table.stack(where)
	if len(stack) == 0 {
		s.excusedIf(mount.IsOptional(), "it is optional").excusedIf(table.has(where), "another mount covers it").
			add(Differs, aspectSource, "mounted", "not mounted")
		return
	}
	// One of the spec's may lie on top.
	found := stack[len(stack)-1]
	if found.FSType == "autofs" || slices.Contains(v.Whole.System.Mounts, where) {
		found = stack[0]
	}
	device, deviceErr := v.node.RealPath(mount.Source)
	mountedDevice, mountedErr := v.node.RealPath(found.Source)
	switch {
	case mount.IsBind() && mount.Source != "":
		live := locate(v.node, &plan.Mount{Source: mount.Source, Mountpoint: where}, table)
		s.holds(live.bound != nil, aspectSource, mount.Source, found.describe())
		found = cmp.Or(live.bound, found)
	// btrfs names any one of its devices.
	case strings.HasPrefix(mount.Source, "/dev/") && found.FSType != "btrfs" && found.Source != "/dev/root":
		s.holds(cmp.Or(deviceErr, mountedErr) == nil && device == mountedDevice,
			aspectSource, mount.Source, found.describe())
	default:
		// The kernel may add a version to the type, as in nfs4, or call it after FUSE.
		isSame := mount.Type == "auto" || mount.Type == "none" || strings.HasPrefix(found.FSType, "fuse") ||
			strings.HasPrefix(found.FSType, mount.Type) || strings.HasPrefix(mount.Type, found.FSType)
		s.holds(isSame, aspectSource, "mounted", found.describe())
	}
	var named []spec.Option
	for _, restriction := range spec.Restrictions() {
		if restriction.IsAboutRights() && mount.HasOption(string(restriction)) &&
			!mount.HasOption(string(restriction.Lifted())) {
			named = append(named, restriction)
		}
	}
	if len(named) > 0 {
		s.flags(flagsOf(found).with(named), found)
	}
}
