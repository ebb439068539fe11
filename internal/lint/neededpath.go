package lint

import (
	"path"
	"slices"
	"strings"

	"github.com/fcos-prep/fcos-prep/internal/config/ignition"
	"github.com/fcos-prep/fcos-prep/internal/finding"
	"github.com/fcos-prep/fcos-prep/internal/finding/suggest"
	"github.com/fcos-prep/fcos-prep/internal/model/distro"
	"github.com/fcos-prep/fcos-prep/internal/model/machine"
	"github.com/fcos-prep/fcos-prep/internal/syntax/paths"
	"github.com/fcos-prep/fcos-prep/internal/syntax/systemd"
	"github.com/fcos-prep/fcos-prep/pkg/diag"
)

var neededPathChecks = []check{
	{
		Code: finding.Code{
			Name: "path-missing", Severity: diag.Warning, Evidence: finding.Booted,
			Effect: "A unit or container needs a file or directory that nothing creates, such as its " +
				"`EnvironmentFile=` or the source of a volume, and fails to start. It is advice unless the config " +
				"writes such a file elsewhere and uses it nowhere.",
			Fix: "Use one path in both places, or add the directory under `storage.directories`.",
		},
		onNode: func(p *pass) {
			for _, need := range neededPaths.of(p) {
				p.checkNeeded(need)
			}
		},
	},
	{
		Code: finding.Code{
			Name: "volume-not-labelled", Severity: diag.Advice, Evidence: finding.Upstream,
			Effect: "SELinux keeps a container from most files that Ignition writes below `/var`, until they " +
				"are labelled for it.",
			Fix: "Add `:z` or `:Z` to the volume.",
		},
		onNode: func(p *pass) {
			for _, need := range neededPaths.of(p) {
				entry := p.EntryAt(need.place)
				if need.unlabelled && entry != nil && paths.Below(need.place, "/var") &&
					!paths.Below(need.place, "/var/usrlocal") &&
					!paths.Below(need.place, "/var/opt") && p.MountHolding(need.place) == nil && p.enforcesSELinux() &&
					!p.runsAny("chcon", "semanage") {
					p.report(need.at, "SELinux keeps the container from %s", entry.Path).
						Hint("add the option z to the volume, as in SOURCE:TARGET:z")
				}
			}
		},
	},
}

// neededPath is one without which a unit does not start.
type neededPath struct {
	unit  *machine.Unit
	at    diag.Position
	place string
	// inContainer is where a volume appears.
	inContainer string
	// unlabelled volumes are for a confined container and are not relabelled. Docker creates what is missing.
	unlabelled, createdIfMissing bool
}

var neededPaths = share(func(p *pass) (needs []neededPath) {
	add := func(need neededPath, written string) {
		if path.IsAbs(written) && !strings.ContainsAny(written, "%$*?") && !isPlaceholder(written) &&
			!p.hasOwnView(need.unit) {
			need.place = p.Resolve(path.Clean(written))
			needs = append(needs, need)
		}
	}
	addVolume := func(need neededPath, volume string) {
		parts := append(strings.Split(volume, ":"), "", "")
		need.inContainer, need.unlabelled = parts[1], need.unlabelled && !strings.ContainsAny(parts[2], "zZO")
		if parts[1] != "" {
			add(need, parts[0])
		}
	}
	for _, unit := range p.Written() {
		for _, setting := range append(unit.List("Service", "EnvironmentFile"),
			unit.Last("Service", "WorkingDirectory")) {
			add(neededPath{unit: unit, at: setting.Pos()}, setting.Value)
		}
		if unit.Quadlet == nil {
			continue
		}
		section := unit.Quadlet.Section
		for _, setting := range slices.Concat(unit.List(section, "EnvironmentFile"), unit.List(section, "Yaml")) {
			add(neededPath{unit: unit, at: setting.Pos()}, setting.Value)
		}
		confined := !slices.ContainsFunc(unit.Settings, func(s machine.Setting) bool {
			return strings.HasPrefix(s.Key, "SecurityLabel") || s.Key == "Pod" || liftsConfinement(s.Value)
		})
		for _, setting := range unit.List(section, "Volume") {
			addVolume(neededPath{unit: unit, at: setting.Pos(), unlabelled: confined}, setting.Value)
		}
	}
	for _, command := range p.Commands() {
		program, arguments := command.Name()
		if program != "podman" && program != "docker" || !slices.Contains(arguments, "run") &&
			!slices.Contains(arguments, "create") || command.Guarded {
			continue
		}
		need := neededPath{unit: command.Unit, at: command.At}
		for _, file := range optionValues(arguments, "--env-file") {
			add(need, file)
		}
		need.createdIfMissing, need.unlabelled = program == "docker", !slices.ContainsFunc(arguments, liftsConfinement)
		for _, volume := range optionValues(arguments, "-v", "--volume") {
			addVolume(need, volume)
		}
	}
	return needs
})

func liftsConfinement(argument string) bool {
	return strings.Contains(argument, "--privileged") || strings.Contains(argument, "label") ||
		strings.Contains(argument, "--pid")
}

// optionValues returns what follows the options, after a space or an equals sign.
func optionValues(arguments []string, options ...string) (values []string) {
	for i, word := range arguments {
		if option, value, joined := strings.Cut(word, "="); slices.Contains(options, option) && joined {
			values = append(values, value)
		} else if slices.Contains(options, word) && i+1 < len(arguments) {
			values = append(values, arguments[i+1])
		}
	}
	return values
}

// usedPaths holds, for each resolved path, the places at which a command or a unit's setting names it.
var usedPaths = share(func(p *pass) map[string][]diag.Position {
	used := map[string][]diag.Position{}
	note := func(text string, at diag.Position) {
		for word := range strings.FieldsFuncSeq(text, func(r rune) bool { return strings.ContainsRune(" =:,\"'", r) }) {
			if word = strings.TrimLeft(word, "-!|@"); path.IsAbs(word) {
				word, _, _ = strings.Cut(word, "$")
				place := p.Resolve(path.Clean(word))
				used[place] = append(used[place], at)
			}
		}
	}
	for _, command := range p.Commands() {
		if _, inline := command.InlineScript(); !inline {
			for _, word := range slices.Concat(command.Words, command.Outputs) {
				// The second half of a volume is a path in the container.
				if source, target, _ := strings.Cut(word, ":"); path.IsAbs(target) && !strings.HasPrefix(target, "//") {
					word = source
				}
				note(word, command.At)
			}
		}
	}
	for _, unit := range p.Written() {
		for _, setting := range unit.Settings {
			if source, _, _ := strings.Cut(setting.Value, ":"); setting.Section != "Unit" &&
				!strings.HasPrefix(setting.Key, "Exec") {
				note(source, setting.Pos())
			}
		}
	}
	return used
})

// createdPaths are those that a command, tmpfiles.d or a unit's own settings may make, with all that is above them.
var createdPaths = share(func(p *pass) (created struct{ exactly, above map[string]bool }) {
	created.exactly, created.above = map[string]bool{}, map[string]bool{}
	note := func(word string) {
		if word, _, _ = strings.Cut(word, "$"); path.IsAbs(word) {
			place := p.Resolve(path.Clean(word))
			created.exactly[place] = true
			for ancestor := range paths.Upward(place) {
				created.above[ancestor] = true
			}
		}
	}
	for _, command := range p.Commands() {
		program, arguments := command.Name()
		if _, runsFile := command.ScriptFile(); runsFile || program == "podman" && slices.Contains(arguments, "run") {
			arguments = nil
		}
		for _, word := range slices.Concat(arguments, command.Outputs) {
			note(word[strings.LastIndex(word, "=")+1:])
		}
	}
	for _, unit := range p.Written() {
		for key, directory := range map[string]string{"StateDirectory": "/var/lib/", "CacheDirectory": "/var/cache/",
			"LogsDirectory": "/var/log/", "ConfigurationDirectory": "/etc/"} {
			for _, setting := range unit.List("Service", key) {
				for _, name := range systemd.Words(setting.Value) {
					note(directory + name)
				}
			}
		}
	}
	return created
})

// mayAppear reports whether a resolved path exists, or something that we know of may create it.
func (p *pass) mayAppear(place string) bool {
	_, shipped := p.System.FilesBeforeIgnition[place]
	access, created := p.System.Access(place), createdPaths.of(p)
	if shipped || p.KindAt(place) != "" || p.EntryAt(place) != nil || p.InImage(place) || created.above[place] ||
		access == distro.Volatile || access == distro.Kernel || len(p.TmpfilesAt(place)) > 0 {
		return true
	}
	for ancestor := range paths.Upward(paths.Parent(place)) {
		// What is copied or cloned into a directory may be anything. That says little of /etc or /var/lib.
		if created.exactly[ancestor] && !slices.Contains(p.System.Directories, ancestor) {
			return true
		}
	}
	return p.MentionsInFile(place)
}

// unusedFiles are the config's files to which nothing refers, by their name.
var unusedFiles = share(func(p *pass) map[string][]machine.Entry {
	used := usedPaths.of(p)
	isUsed := func(entry machine.Entry) bool {
		for ancestor := range paths.Upward(entry.Place) {
			if len(used[ancestor]) > 0 && !slices.Contains(p.System.Directories, ancestor) {
				return true
			}
		}
		_, shipped := p.System.FilesBeforeIgnition[entry.Place]
		return shipped || entry.Generated || entry.Kind != paths.File || p.MentionsInFile(entry.Place) ||
			strings.HasSuffix(paths.Parent(entry.Place), ".d") || paths.Below(entry.Place, machine.LingerDirectory)
	}
	return groupBy(slices.DeleteFunc(slices.Clone(p.Entries), isUsed), func(entry machine.Entry) string {
		return path.Base(entry.Place)
	})
})

// writtenElsewhere returns the file of the config that was surely meant to be at a place, or nil.
func (p *pass) writtenElsewhere(place, inContainer string) *ignition.Entry {
	unused, name := unusedFiles.of(p), path.Base(place)
	for _, entry := range capped(slices.Concat(unused[path.Base(inContainer)], unused[name], unused[name+".sh"],
		unused[strings.TrimSuffix(name, ".sh")])) {
		// A program's namesake in /etc is its settings.
		isSettings := strings.HasSuffix(paths.Parent(place), "bin") && modeOf(entry.Entry)&0o111 == 0 &&
			!strings.HasSuffix(paths.Parent(entry.Place), "bin") && path.Ext(name) != ".sh"
		if entry.Path == inContainer || path.Base(entry.Place) != path.Base(inContainer) && !isSettings ||
			path.Base(entry.Place) == name && !isSettings {
			return entry.Entry
		}
	}
	for _, entry := range capped(p.Entries) {
		if suggest.OneSlipApart(entry.Place, place) && len(usedPaths.of(p)[entry.Place]) == 0 && !entry.Generated {
			return entry.Entry
		}
	}
	return nil
}

func (p *pass) checkNeeded(need neededPath) {
	if !p.System.HasFacts || need.unit.Masked || p.System.Access(need.place) == distro.ReadOnly &&
		p.Presence(need.place) != machine.Impossible ||
		p.mayAppear(need.place) {
		return
	}
	onOtherDisk := p.MountHolding(need.place) != nil && p.MountHolding(need.place).Where != "/var"
	waits := slices.ContainsFunc(need.unit.Settings, func(s machine.Setting) bool {
		return strings.HasPrefix(s.Key, "Condition") && strings.Contains(s.Value, path.Base(need.place))
	})
	switch elsewhere := p.writtenElsewhere(need.place, need.inContainer); {
	case elsewhere != nil:
		p.report(need.at, "%s needs %s, but the config writes %s", fileName(need.unit), need.place, elsewhere.Path).
			Also(pathPos(elsewhere), "it is written here").Hint("use one path in both places").
			AdviceIf(onOtherDisk || p.Config.Partial || waits)
	case need.createdIfMissing || onOtherDisk || waits || p.Config.Partial || p.isSystemsOwn(need.place):
	default:
		p.report(need.at, "%s needs %s, which nothing in this config creates", fileName(need.unit), need.place).
			Hint("add it under storage, unless another config or a disk brings it").AdviceIf(true)
	}
}

// isSystemsOwn reports whether a path is in one of the directories that the system and its services fill.
func (p *pass) isSystemsOwn(place string) bool {
	home := p.HomeHolding(place)
	return home != nil && home.Place == place || paths.WithinAny(place,
		"/etc/ssl", "/etc/pki", "/etc/systemd", "/etc/udev", "/etc/selinux", "/etc/sysconfig", "/etc/environment",
		"/etc/os-release",
		"/var/log", "/var/tmp", "/var/lib/containers", "/var/lib/docker", "/var/lib/containerd", "/var/lib/kubelet",
		"/etc/kubernetes")
}
