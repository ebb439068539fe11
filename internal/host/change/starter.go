package change

import (
	"path"
	"slices"
	"strings"

	"github.com/fcos-prep/fcos-prep/internal/host"
	"github.com/fcos-prep/fcos-prep/internal/model/machine"
	"github.com/fcos-prep/fcos-prep/internal/model/ordering"
	"github.com/fcos-prep/fcos-prep/internal/syntax/paths"
	"github.com/fcos-prep/fcos-prep/internal/syntax/systemd"
)

// startersOf returns the units that start a unit by a link or as a Quadlet says, once the plan's files are written.
func (p *planning) startersOf(unit Unit) (starters []systemd.UnitName) {
	if written := p.writtenUnit(unit); written != nil && written.Quadlet != nil {
		starters = quadletStarters(written)
	}
	directories := []string{systemd.UnitDirectory, "/usr/lib/systemd/system"}
	if user, exists := p.accounts.user(unit.User); unit.User != "" && exists {
		home, _ := host.Follow(p.node, user.Home)
		directories = []string{"/etc/systemd/user", home + "/.config/systemd/user"}
	}
	for _, directory := range directories {
		for _, links := range p.dependencyDirectories(directory) {
			link := path.Join(links, string(unit.Name))
			if found, _ := p.describe(link); found.Kind == paths.Link && found.Target != maskTarget {
				owner, _ := ownerOfLink(link)
				starters = append(starters, owner)
			}
		}
	}
	return starters
}

func quadletStarters(unit *machine.Unit) (starters []systemd.UnitName) {
	for _, key := range []string{"WantedBy", "RequiredBy", "UpheldBy"} {
		for _, setting := range unit.List("Install", key) {
			starters = append(starters, unitsIn(strings.Fields(setting.Value), unit.Name)...)
		}
	}
	return starters
}

// startsAtBoot reports whether every boot of the updated node starts a unit, as far as the config and its links show.
func (p *planning) startsAtBoot(unit Unit) bool {
	if p.boot == nil {
		p.boot = ordering.New(p.whole)
	}
	isStarted := func(name systemd.UnitName) bool {
		if unit.User == "" {
			return name == "default.target" || p.boot.IsStarted(name)
		}
		return slices.Contains([]systemd.UnitName{
			"default.target", "basic.target", "timers.target", "sockets.target", "paths.target",
		}, name)
	}
	return isStarted(unit.Name) || slices.ContainsFunc(p.startersOf(unit), isStarted)
}
