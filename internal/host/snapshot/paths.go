package snapshot

import (
	"cmp"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/fcos-prep/fcos-prep/internal/model/distro"
	"github.com/fcos-prep/fcos-prep/internal/syntax/paths"
	"github.com/fcos-prep/fcos-prep/internal/syntax/systemd"
	"github.com/fcos-prep/fcos-prep/internal/syntax/tmpfiles"
)

func (t *tree) paths() distro.Paths {
	found := distro.Paths{
		Places: map[string]distro.Access{"/": t.accessToRoot(), "/usr": distro.ReadOnly},
		Links:  map[string]string{}, FilesBeforeIgnition: map[string]bool{},
	}
	isWritable := found.Places["/"] == distro.Writable
	places := []string{"/usr/local", "/usr/sbin"}
	for _, entry := range t.list("/") {
		places = append(places, "/"+entry.Name())
	}
	for _, place := range slices.Sorted(slices.Values(places)) {
		_, isLink := t.readlink(place)
		isInWritableRoot := isWritable && paths.Parent(place) == "/" && !paths.Within(t.resolve(place), "/usr")
		isImagesLink := isLink && !t.isBooted()
		switch {
		// A config can write to such a root, and nothing tells the config's items from the image's.
		case isInWritableRoot && !isImagesLink:
		case isLink && distro.IsPlace(t.resolve(place)):
			found.Links[place] = t.resolve(place)
		// An unpacked image may lack the mountpoints, and a disk has its lost+found.
		case t.kind(place) == paths.Directory &&
			!slices.Contains([]string{"/dev", "/proc", "/run", "/sys", "/tmp", "/var", "/lost+found"}, place):
			found.Directories = append(found.Directories, place)
		}
	}
	t.addEtc(&found, "/etc")
	return found
}

// accessToRoot knows ostree by its /sysroot.
func (t *tree) accessToRoot() distro.Access {
	if t.kind("/sysroot") != paths.Directory {
		return distro.Writable
	}
	text := cmp.Or(t.read("/etc/ostree/prepare-root.conf"), t.read("/usr/lib/ostree/prepare-root.conf"))
	for _, setting := range systemd.Parse(text) {
		if setting.Section == "root" && setting.Key == "transient" && systemd.IsTrue(setting.Value) {
			return distro.Volatile
		}
	}
	return distro.ReadOnly
}

func (t *tree) addEtc(found *distro.Paths, directory string) {
	for _, entry := range t.list(directory) {
		place := directory + "/" + entry.Name()
		isLink := entry.Type() == fs.ModeSymlink
		switch {
		case isLeftover(place):
		case entry.IsDir():
			found.EtcDirectories = append(found.EtcDirectories, place)
			if !isStore(place) {
				t.addEtc(found, place)
			}
		case isLink && t.kind(place) == paths.Directory && distro.IsPlace(t.resolve(place)):
			found.Links[place] = t.resolve(place)
		default:
			found.FilesBeforeIgnition[place] = true
			if isLink {
				found.SymlinkedFiles = append(found.SymlinkedFiles, place)
			}
		}
	}
}

// isLeftover reports whether a path in /etc says only where the snapshot was taken, or what ran there before.
func isLeftover(place string) bool {
	isBackupOrHidden := strings.HasSuffix(place, "-") || strings.HasPrefix(path.Base(place), ".")
	return distro.IsRuntimeFile(place) || (paths.Parent(place) == "/etc" && isBackupOrHidden)
}

// isStore reports whether a directory holds hundreds of files that a program makes, and no config writes.
func isStore(place string) bool {
	isPolicy, _ := path.Match("/etc/selinux/*/active", place)
	return isPolicy || place == "/etc/pki/ca-trust/extracted/pem/directory-hash"
}

func (t *tree) tmpfiles() (entries []tmpfiles.Entry) {
	for _, file := range t.settingFiles(".conf", vendorAndLocal("tmpfiles.d")...) {
		for _, entry := range tmpfiles.Parse(t.read(file)) {
			entry.Path = t.resolve(entry.Path)
			if entry.Adjusts() && distro.IsPlace(entry.Path) && !strings.ContainsAny(entry.Path, "%*?[") {
				entries = append(entries, entry)
			}
		}
	}
	slices.SortStableFunc(entries, func(a, b tmpfiles.Entry) int { return strings.Compare(a.Path, b.Path) })
	return entries
}
