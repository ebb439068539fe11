package distro

import (
	"cmp"
	"maps"
	"slices"

	"github.com/fcos-prep/fcos-prep/internal/syntax/paths"
	"github.com/fcos-prep/fcos-prep/internal/syntax/systemd"
	"github.com/fcos-prep/fcos-prep/pkg/users"
)

// Snapshot marks facts that were read off one system, so that what they do not list is not there.
type Snapshot struct {
	// Unread are the paths that took root to read.
	Unread []string `json:"unread,omitzero"`
}

// IsExact reports whether the facts are those of the user's own image.
func (s *System) IsExact() bool { return s.Snapshot != nil }

// IsRuntimeFile reports whether a container runtime or the boot puts a file in place, whatever the image has there.
func IsRuntimeFile(place string) bool {
	return slices.Contains([]string{"/etc/hostname", "/etc/hosts", "/etc/machine-id", "/etc/mtab", ResolvConf}, place)
}

// CompletedBy returns a snapshot's facts, with those of its variant wherever the files of an image cannot tell:
// what the initramfs, the SELinux policy, the operator and the disk's layout do. The file holds none of
// those, so that it gains from a later release's corrections.
func (s *System) CompletedBy(stock *System) *System {
	if !s.IsExact() {
		return s
	}
	whole := *stock
	whole.Snapshot, whole.Name, whole.Version = s.Snapshot, "your "+stock.Name+" image", s.Version
	whole.Features, whole.Accounts = s.completeFeatures(stock), s.completeAccounts(stock.Accounts)
	whole.Paths, whole.Software = s.completePaths(stock.Paths), s.completeSoftware(stock.Software)
	whole.Tmpfiles, whole.Units = s.Tmpfiles, maps.Clone(s.Units)
	for name, unit := range stock.Units {
		if _, shipped := s.Units[name]; !shipped && stock.Software.BeyondImage.Has(string(name)) {
			whole.Units[name] = unit
		}
	}
	// Generators do not leave the links that start their mounts in the image.
	localFS := Unit{"Unit": slices.Clone(whole.Units[systemd.LocalFS]["Unit"])}
	for _, name := range slices.Sorted(maps.Keys(whole.Units)) {
		if name.Type() == systemd.Mount && stock.Software.BeyondImage.Has(string(name)) {
			localFS["Unit"] = append(localFS["Unit"], "Wants="+string(name))
		}
	}
	whole.Units[systemd.LocalFS] = localFS
	whole.findMounts()
	return &whole
}

func (s *System) isUnread(place string) bool { return paths.WithinAny(place, s.Snapshot.Unread...) }

func (s *System) completeFeatures(stock *System) Features {
	features := stock.Features
	features.Systemd = cmp.Or(s.Systemd, stock.Systemd)
	if s.NewMount || s.ClassicMount {
		features.NewMount, features.ClassicMount, features.IDMapsMounts = s.NewMount, s.ClassicMount, s.IDMapsMounts
	}
	if !s.isUnread("/etc/selinux/config") {
		features.EnforcesSELinux = s.EnforcesSELinux
	}
	if !s.HasUnit(stock.NVIDIAService) {
		features.NVIDIAService = ""
	}
	if !s.HasUnit(stock.ResolvConfWriter) {
		features.ResolvConfWriter = systemd.NetworkOnline
	}
	return features
}

func (s *System) completeAccounts(stock Accounts) Accounts {
	accounts := s.Accounts
	accounts.Admin, accounts.NoLoginShell = stock.Admin, stock.NoLoginShell
	accounts.VendorDirectory = cmp.Or(accounts.VendorDirectory, stock.VendorDirectory)
	if s.isUnread("/etc/shadow") {
		accounts.ShadowListsVendor = stock.ShadowListsVendor
	}
	// Flatcar's initramfs writes these files.
	if len(accounts.Users.InEtc) == 0 {
		accounts.Users.InEtc, accounts.Groups.InEtc = stock.Users.InEtc, stock.Groups.InEtc
	}
	// A snapshot has no comment fields. Ours keep a promoted line the same as without one.
	accounts.Users.Lines = slices.Clone(accounts.Users.Lines)
	for i, line := range accounts.Users.Lines {
		user, _ := users.ParseUser(line)
		if known, err := users.ParseUser(stock.Users.Line(user.Name)); err == nil {
			user.Comment = known.Comment
			accounts.Users.Lines[i], _ = user.Line() // each field comes from a valid line
		}
	}
	return accounts
}

func (s *System) completePaths(stock Paths) Paths {
	whole := stock
	whole.EtcDirectories = s.EtcDirectories
	whole.Places, whole.Links = maps.Clone(stock.Places), map[string]string{}
	maps.Copy(whole.Places, s.Places)
	maps.Copy(whole.Links, s.Links)
	// Where / is writable, the snapshot leaves out what a config may have put there.
	isSeen := func(place string) bool {
		isTop := place != "/" && paths.Parent(place) == "/" && whole.Places["/"] != Writable
		_, alwaysThere := stock.Places[place]
		return isTop && !alwaysThere || place == "/usr/local" || s.Links[place] != "" ||
			slices.Contains(s.EtcDirectories, place)
	}
	for link, target := range stock.Links {
		if !isSeen(link) {
			whole.Links[link] = target
		}
	}
	whole.Directories = slices.Concat(slices.DeleteFunc(slices.Clone(stock.Directories), isSeen), s.Directories)

	whole.FilesBeforeIgnition, whole.AbsentFiles = map[string]bool{}, maps.Clone(stock.AbsentFiles)
	for file, certain := range stock.FilesBeforeIgnition {
		if IsRuntimeFile(file) || s.isUnread(file) ||
			slices.Contains([]string{"/etc/passwd", "/etc/group", "/etc/shadow", "/etc/gshadow"}, file) {
			whole.FilesBeforeIgnition[file] = certain
		}
	}
	maps.Copy(whole.FilesBeforeIgnition, s.FilesBeforeIgnition)
	isShipped := func(file string) bool { return s.FilesBeforeIgnition[file] }
	maps.DeleteFunc(whole.AbsentFiles, func(file string, _ bool) bool { return isShipped(file) })
	whole.SymlinkedFiles = slices.Concat(slices.DeleteFunc(slices.Clone(stock.SymlinkedFiles), isShipped),
		s.SymlinkedFiles)
	return whole
}

// ProgramDirectories are those in which systemd looks for a program, as far as an image can fill them.
func ProgramDirectories() []string {
	return []string{"/usr/local/sbin", "/usr/local/bin", "/usr/sbin", "/usr/bin"}
}

func (s *System) completeSoftware(stock Software) Software {
	software := s.Software
	software.ReadInstead, software.BeyondImage = maps.Clone(stock.ReadInstead), stock.BeyondImage
	maps.DeleteFunc(software.ReadInstead, func(file, _ string) bool { return s.FilesBeforeIgnition[file] })
	if s.isUnread("/etc/ssh/sshd_config.d") || slices.ContainsFunc(s.Snapshot.Unread, func(place string) bool {
		return paths.Below(place, "/etc/ssh/sshd_config.d")
	}) {
		software.SSHD = stock.SSHD
	}
	software.Programs, software.Units = nil, slices.Clone(software.Units)
	for _, directory := range ProgramDirectories() {
		software.Programs = append(software.Programs, software.Executables[directory]...)
	}
	for _, name := range stock.BeyondImage.All() {
		if _, err := systemd.ParseUnitName(name); err == nil {
			software.Units = append(software.Units, name)
		} else {
			software.Programs = append(software.Programs, name)
		}
	}
	has := map[string]bool{}
	for _, names := range append(slices.Collect(maps.Values(software.Executables)), software.Programs) {
		for _, name := range names.All() {
			has[name] = true
		}
	}
	software.Lacks = slices.DeleteFunc(append(stock.Lacks.All(), stock.Programs.All()...),
		func(name string) bool { return has[name] })
	return software
}
