package snapshot

import (
	"io/fs"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/fcos-prep/fcos-prep/internal/model/distro"
	"github.com/fcos-prep/fcos-prep/internal/syntax/keys"
	"github.com/fcos-prep/fcos-prep/internal/syntax/lazyregexp"
	"github.com/fcos-prep/fcos-prep/internal/syntax/paths"
	"github.com/fcos-prep/fcos-prep/internal/syntax/systemd"
)

func (t *tree) software() distro.Software {
	software := distro.Software{Executables: map[string]distro.Names{}, SSHD: t.sshd()}
	for _, directory := range append(distro.ProgramDirectories(), "/usr/libexec", "/usr/lib/systemd") {
		if t.resolve(directory) != directory || t.kind(directory) != paths.Directory {
			continue
		}
		names := distro.Names{}
		for _, entry := range t.list(directory) {
			info, err := entry.Info()
			if err != nil || !distro.IsName(entry.Name()) {
				continue
			}
			isExecutable := info.Mode().IsRegular() && info.Mode()&0o111 != 0
			// Every link counts, as it may lead to a program that only a running node has.
			if isExecutable || entry.Type() == fs.ModeSymlink {
				names = append(names, entry.Name())
			}
		}
		if !slices.Contains(t.unread, directory) {
			software.Executables[directory] = names
		}
	}
	// Quadlet has a table of its keys, so a key that is nowhere in the program is unknown to it.
	if program := t.read("/usr/libexec/podman/quadlet"); strings.Contains(program, "ContainerName") {
		var all []string
		for _, section := range keys.Of("quadlet").Sections() {
			all = append(all, keys.Of("quadlet").Keys(section)...)
		}
		slices.Sort(all)
		software.QuadletLacks = slices.DeleteFunc(slices.Compact(all),
			func(key string) bool { return strings.Contains(program, key) })
	}
	return software
}

// sshdChoice matches a line whose value can be no name, path or command.
var sshdChoice = lazyregexp.New(`^[A-Za-z0-9]+ (yes|no|prohibit-password|AUTH|AUTHPRIV|[0-9]+)$`)

func (t *tree) sshd() map[string][]string {
	choices := map[string][]string{}
	for _, file := range t.settingFiles(".conf", "/etc/ssh/sshd_config.d") {
		if lines := SSHDChoices(t.read(file)); len(lines) > 0 {
			choices[path.Base(file)] = lines
		}
	}
	return choices
}

// SSHDChoices returns the lines of an sshd drop-in that the facts record: each plain choice before the first Match.
func SSHDChoices(text string) (choices []string) {
	for line := range strings.Lines(text) {
		line = strings.Join(strings.Fields(line), " ")
		if strings.HasPrefix(strings.ToLower(line), "match ") {
			break
		}
		if sshdChoice.MatchString(line) {
			choices = append(choices, line)
		}
	}
	return choices
}

var systemdLibrary = lazyregexp.New(`^libsystemd-shared-([0-9]{3})`)

func (t *tree) features() (features distro.Features) {
	directories := []string{"/usr/lib64"}
	for _, entry := range t.list("/usr/lib") {
		if strings.HasSuffix(entry.Name(), "-linux-gnu") {
			directories = append(directories, "/usr/lib/"+entry.Name())
		}
	}
	for _, directory := range append(directories, "/usr/lib") {
		for _, entry := range t.list(directory + "/systemd") {
			if match := systemdLibrary.FindStringSubmatch(entry.Name()); match != nil && features.Systemd == 0 {
				features.Systemd, _ = strconv.Atoi(match[1])
			}
		}
		// libmount holds the list of features that mount --version prints. The first library that is found counts.
		isMountKnown := features.NewMount || features.ClassicMount
		if library := t.read(directory + "/libmount.so.1"); library != "" && !isMountKnown {
			features.NewMount = strings.Contains(library, "fd-based-mount\x00") && !t.forcesClassicMount()
			features.ClassicMount = !features.NewMount
			features.IDMapsMounts = features.NewMount && strings.Contains(library, "idmapping\x00")
		}
	}
	features.EnforcesSELinux = slices.Contains(strings.Fields(t.read("/etc/selinux/config")), "SELINUX=enforcing")
	return features
}

func (t *tree) forcesClassicMount() bool {
	files := append(t.settingFiles(".conf", vendorAndLocal("systemd/system.conf.d")...), "/etc/systemd/system.conf")
	return slices.ContainsFunc(files, func(file string) bool {
		return slices.ContainsFunc(systemd.Parse(t.read(file)), func(setting systemd.Setting) bool {
			return setting.Key == "DefaultEnvironment" &&
				strings.Contains(setting.Value, "LIBMOUNT_FORCE_MOUNT2=always")
		})
	})
}
