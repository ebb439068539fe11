package lint

import (
	"path"
	"slices"
	"strings"

	"github.com/fcos-prep/fcos-prep/internal/finding"
	"github.com/fcos-prep/fcos-prep/internal/model/distro"
	"github.com/fcos-prep/fcos-prep/internal/model/machine"
	"github.com/fcos-prep/fcos-prep/internal/syntax/paths"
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
			Fix: "Add `:z` or `:Z` to the volume, or `containers: true` to its item of `bind_mounts`.",
		},
		onNode: unlabelledVolumes,
	},
	{
		Code: finding.Code{
			Name: "volume-writable", Severity: diag.Advice, Evidence: finding.Booted,
			Effect: "Podman, run by root, makes a volume writable although it is a read-only bind mount on the host.",
			Fix:    "Add `:ro` to the volume.",
		},
		onNode: func(p *pass) {
			for _, need := range neededPaths.of(p) {
				holder := p.MountHolding(need.place)
				isRoots := !need.unit.Manager.IsUsers && machine.IsRoot(need.unit.Last("Service", "User").Value)
				if need.writable && isRoots && holder != nil && holder.HasOption("ro") &&
					(holder.HasOption("bind") || holder.HasOption("rbind")) {
					p.report(need.at, "the container can write to %s, although that is mounted read-only",
						holder.Where).
						Hint("add the option ro to the volume, as in SOURCE:TARGET:ro")
				}
			}
		},
	},
}

func unlabelledVolumes(p *pass) {
	for _, need := range neededPaths.of(p) {
		if !need.unlabelled || !p.enforcesSELinux() || p.runsAny("chcon", "semanage") {
			continue
		}
		isOrdinary := paths.Below(need.place, "/var") && !paths.WithinAny(need.place, "/var/usrlocal", "/var/opt")
		entry, holder := p.EntryAt(need.place), p.MountHolding(need.place)
		switch labelled, isOurs := paths.Closest(containerMounts.of(p), need.place); {
		case labelled:
		case isOurs && paths.Below(holder.Source, "/var") && p.MountHolding(holder.Source) == p.MountHolding("/var"):
			p.report(need.at, "SELinux keeps the container from %s", holder.Where).
				Hint("add containers: true to that item of bind_mounts")
		case entry != nil && isOrdinary && holder == nil:
			p.report(need.at, "SELinux keeps the container from %s", entry.Path).
				Hint("add the option z to the volume, as in SOURCE:TARGET:z")
		}
	}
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
	// writable volumes are Podman's, and are neither read-only nor an overlay.
	writable bool
}

var neededPaths = share(func(p *pass) (needs []neededPath) {
	add := func(need neededPath, written string) {
		if paths.IsPlausible(written) && !strings.ContainsAny(written, "%$*?") && !isPlaceholder(written) &&
			!p.hasOwnView(need.unit) {
			need.place = p.Resolve(path.Clean(written))
			needs = append(needs, need)
		}
	}
	addVolume := func(need neededPath, volume string) {
		parts := append(strings.Split(volume, ":"), "", "")
		need.inContainer, need.unlabelled = parts[1], need.unlabelled && !strings.ContainsAny(parts[2], "zZO")
		need.writable = !need.createdIfMissing && !slices.ContainsFunc(strings.Split(parts[2], ","),
			func(option string) bool { return option == "ro" || option == "O" })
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
