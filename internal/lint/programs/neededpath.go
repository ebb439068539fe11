package programs

import (
	"path"
	"slices"
	"strings"

	"github.com/fcos-prep/fcos-prep/internal/finding"
	"github.com/fcos-prep/fcos-prep/internal/lint/check"
	"github.com/fcos-prep/fcos-prep/internal/lint/facts"
	"github.com/fcos-prep/fcos-prep/internal/model/distro"
	"github.com/fcos-prep/fcos-prep/internal/model/machine"
	"github.com/fcos-prep/fcos-prep/internal/plan"
	"github.com/fcos-prep/fcos-prep/internal/syntax/paths"
	"github.com/fcos-prep/fcos-prep/pkg/diag"
)

var (
	pathMissing = finding.Code{
		Name: "path-missing", Severity: diag.Warning, Evidence: finding.Booted,
		Effect: "A unit or container needs a file or directory that nothing creates, such as its " +
			"`EnvironmentFile=` or the source of a volume, and fails to start. It is advice unless the config " +
			"writes such a file elsewhere and uses it nowhere.",
		Fix: "Use one path in both places, or add the directory under `storage.directories`.",
	}
	volumeNotLabelled = finding.Code{
		Name: "volume-not-labelled", Severity: diag.Advice, Evidence: finding.Upstream,
		Effect: "SELinux keeps a container from most files that Ignition writes below `/var`, until they " +
			"are labelled for it.",
		Fix: "Add `:z` or `:Z` to the volume, or `containers: true` to its item of `bind_mounts`.",
	}
	volumeWritable = finding.Code{
		Name: "volume-writable", Severity: diag.Advice, Evidence: finding.Booted,
		Effect: "Podman, run by root, makes a volume writable although it is a read-only bind mount on the host.",
		Fix:    "Add `:ro` to the volume.",
	}
)

var neededPathChecks = []check.Check{
	{
		Reports:  []finding.Code{pathMissing},
		Requires: []check.Requirement{facts.CreatedPaths, neededPaths, unnamedPlaces, unusedFiles},
		OnNode: func(p *check.Pass) {
			for _, need := range neededPaths.Of(p) {
				checkNeeded(p, need)
			}
		},
	},
	{
		Reports:  []finding.Code{volumeNotLabelled},
		Requires: []check.Requirement{containerMounts, facts.CommandsByProgram, neededPaths},
		OnNode:   unlabelledVolumes,
	},
	{
		Reports:  []finding.Code{volumeWritable},
		Requires: []check.Requirement{neededPaths},
		OnNode: func(p *check.Pass) {
			for _, need := range neededPaths.Of(p) {
				holder := p.MountHolding(need.place)
				isRoots := !need.unit.Manager.IsUsers && machine.IsRoot(need.unit.Last("Service", "User").Value)
				if need.writable && isRoots && holder != nil && holder.HasOption("ro") &&
					(holder.HasOption("bind") || holder.HasOption("rbind")) {
					p.Report(volumeWritable, need.at,
						"the container can write to %s, although that is mounted read-only", holder.Where).
						Hint("add the option ro to the volume, as in SOURCE:TARGET:ro")
				}
			}
		},
	},
}

func unlabelledVolumes(p *check.Pass) {
	for _, need := range neededPaths.Of(p) {
		if !need.unlabelled || !facts.EnforcesSELinux(p) || facts.RunsAny(p, "chcon", "semanage") {
			continue
		}
		isOrdinary := paths.Below(need.place, "/var") && !paths.WithinAny(need.place, "/var/usrlocal", "/var/opt")
		entry := p.EntryAt(need.place)
		holder := p.MountHolding(need.place)
		switch labelled, isOurs := paths.Closest(containerMounts.Of(p), need.place); {
		case labelled:
		case isOurs && paths.Below(holder.Source, "/var") && p.MountHolding(holder.Source) == p.MountHolding("/var"):
			p.Report(volumeNotLabelled, need.at, "SELinux keeps the container from %s", holder.Where).
				Hint("add containers: true to that item of bind_mounts")
		case entry != nil && isOrdinary && holder == nil:
			p.Report(volumeNotLabelled, need.at, "SELinux keeps the container from %s", entry.Path).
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

var neededPaths = &check.Analysis[[]neededPath]{
	Requires: []check.Requirement{unitsWithOwnPaths},
	Compute: func(p *check.Pass) (needs []neededPath) {
		add := func(need neededPath, written string) {
			if paths.IsPlausible(written) && !strings.ContainsAny(written, "%$*?") && !facts.IsPlaceholder(written) &&
				!hasOwnPaths(p, need.unit) {
				need.place = p.Resolve(path.Clean(written))
				needs = append(needs, need)
			}
		}
		addVolume := func(need neededPath, volume string) {
			parts := append(strings.Split(volume, ":"), "", "")
			need.inContainer = parts[1]
			need.unlabelled = need.unlabelled && !strings.ContainsAny(parts[2], "zZO")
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
			if (program != "podman" && program != "docker") || (!slices.Contains(arguments, "run") &&
				!slices.Contains(arguments, "create")) || command.Guarded {
				continue
			}
			need := neededPath{unit: command.Unit, at: command.At}
			for _, file := range optionValues(arguments, "--env-file") {
				add(need, file)
			}
			need.createdIfMissing = program == "docker"
			need.unlabelled = !slices.ContainsFunc(arguments,
				liftsConfinement)
			for _, volume := range optionValues(arguments, "-v", "--volume") {
				addVolume(need, volume)
			}
		}
		return needs
	},
}

func liftsConfinement(argument string) bool {
	return strings.Contains(argument, "--privileged") || strings.Contains(argument, "label") ||
		strings.Contains(argument, "--pid")
}

func checkNeeded(p *check.Pass, need neededPath) {
	if !p.System.HasFacts || need.unit.Masked || (p.System.Access(need.place) == distro.ReadOnly &&
		p.Presence(need.place) != machine.Impossible) ||
		mayAppear(p, need.place) {
		return
	}
	onOtherDisk := p.MountHolding(need.place) != nil && p.MountHolding(need.place).Where != "/var"
	waits := slices.ContainsFunc(need.unit.Settings, func(s machine.Setting) bool {
		return strings.HasPrefix(s.Key, "Condition") && strings.Contains(s.Value, path.Base(need.place))
	})
	switch elsewhere := writtenElsewhere(p, need.place, need.inContainer); {
	case elsewhere != nil:
		p.Report(pathMissing, need.at, "%s needs %s, but the config writes %s",
			check.FileName(need.unit), need.place, elsewhere.Path).
			Also(check.PathPos(elsewhere), "it is written here").Hint("use one path in both places").
			AdviceIf(onOtherDisk || p.Config.Partial || waits)
	case need.createdIfMissing || onOtherDisk || waits || p.Config.Partial || isFilledBySystem(p, need.place):
	default:
		p.Report(pathMissing, need.at, "%s needs %s, which nothing in this config creates",
			check.FileName(need.unit), need.place).
			Hint("add it under storage, unless another config or a disk brings it").AdviceIf(true)
	}
}

// isFilledBySystem reports whether a path is in one of the directories that the system and its services fill.
func isFilledBySystem(p *check.Pass, place string) bool {
	home := p.HomeHolding(place)
	return (home != nil && home.Place == place) || paths.WithinAny(place,
		"/etc/ssl", "/etc/pki", "/etc/systemd", "/etc/udev", "/etc/selinux", "/etc/sysconfig", "/etc/environment",
		"/etc/os-release",
		"/var/log", "/var/tmp", "/var/lib/containers", "/var/lib/docker", "/var/lib/containerd", "/var/lib/kubelet",
		"/etc/kubernetes")
}

// containerMounts says, for the source and the mountpoint of each generated mount, whether it is labelled for
// containers.
var containerMounts = &check.Analysis[map[string]bool]{
	Requires: []check.Requirement{facts.Recovered},
	Compute: func(p *check.Pass) map[string]bool {
		labelled := map[string]bool{}
		for _, mount := range facts.Recovered.Of(p).Mounts {
			if !p.Unit(mount.Unit).Generated {
				continue
			}
			if labelled[mount.Mountpoint] = mount.Labels == plan.LabelsForContainers; labelled[mount.Mountpoint] {
				labelled[mount.Source] = true
			}
		}
		return labelled
	},
}
