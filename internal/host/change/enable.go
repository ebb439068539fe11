package change

import (
	"maps"
	"path"
	"slices"

	"github.com/fcos-prep/fcos-prep/internal/config/ignition"
	"github.com/fcos-prep/fcos-prep/internal/host"
	"github.com/fcos-prep/fcos-prep/internal/host/record"
	"github.com/fcos-prep/fcos-prep/internal/syntax/paths"
	"github.com/fcos-prep/fcos-prep/internal/syntax/shell"
	"github.com/fcos-prep/fcos-prep/internal/syntax/systemd"
)

// enabling is what a plan knows about the links that start units.
type enabling struct {
	// wishes has each unit whose links the plan decides, in the config's order and then the record's.
	wishes []*wish
	// wantedLinks are the links of all units that end up enabled.
	wantedLinks map[string]bool
	// disabledNow are the units from which the plan takes a link.
	disabledNow map[systemd.UnitName]bool
	directories map[string]listing
	// presets is nil until it is needed.
	presets []presetRule
}

func newEnabling() enabling {
	return enabling{
		wantedLinks: map[string]bool{}, disabledNow: map[systemd.UnitName]bool{}, directories: map[string]listing{},
	}
}

// wish is that a unit be enabled, or disabled.
type wish struct {
	ignition.Origin
	name    systemd.UnitName
	enabled bool
	// isFromConfig is false where the config no longer says, so that the system's presets decide.
	isFromConfig bool
	// links are what enabling the unit makes, each with its target.
	links map[string]string
}

// planEnabling makes and removes the links that the first boot would have made of Ignition's presets.
func (p *planning) planEnabling() {
	for _, unit := range p.whole.Config.Units {
		if unit.Enabled != nil && !p.wanted.HasUnit(unit.Name) {
			p.addWish(&wish{Origin: unit.Origin, name: unit.Name, enabled: *unit.Enabled, isFromConfig: true})
		}
	}
	p.planDroppedUnits()
	for _, w := range p.enabling.wishes {
		p.concludeItem("unit "+string(w.name), w.At, p.planWish(w))
	}
	p.planPresetFile()
}

func (p *planning) addWish(w *wish) {
	w.links = map[string]string{}
	p.installLinks(w.name, w.links, map[systemd.UnitName]bool{})
	p.enabling.wishes = append(p.enabling.wishes, w)
	if w.enabled {
		for link := range w.links {
			p.enabling.wantedLinks[link] = true
		}
	}
}

// planDroppedUnits returns each unit to the system's presets that the config no longer enables or disables.
// That takes --prune only if the config has lost the whole item.
func (p *planning) planDroppedUnits() {
	items := map[systemd.UnitName]ignition.Unit{}
	for _, unit := range p.whole.Config.Units {
		items[unit.Name] = unit
	}
	for _, name := range slices.Sorted(maps.Keys(p.old.Units)) {
		item, isInConfig := items[name]
		if item.Enabled != nil || p.wanted.HasUnit(name) {
			continue
		}
		_, isFileRecorded := p.plan.Record.Paths[name.File()]
		keepsDroppedFile := isFileRecorded && p.targets[name.File()] == nil
		if !keepsDroppedFile && (isInConfig || p.options.Prune) {
			p.addWish(&wish{name: name, enabled: p.presetEnables(name)})
			continue
		}
		p.plan.Record.Units[name] = p.old.Units[name]
		for _, link := range p.old.Units[name].Links {
			p.enabling.wantedLinks[link] = true
		}
		if !keepsDroppedFile { // Otherwise the unit's file has been reported as dropped already.
			p.drop("unit "+string(name), "apply --prune returns it to the system's preset")
		}
	}
}

// planWish plans the links of one unit, and records them.
//
// A unit that the config's own commands enable or disable is left alone, as long as the config's wish stays the same.
func (p *planning) planWish(w *wish) error {
	recorded, isRecorded := p.old.Units[w.name]
	if isRecorded && w.isFromConfig {
		p.plan.Record.Units[w.name] = recorded
	}
	_, isMasked := p.findUnitFile(w.name)
	isFileBlocked := p.blocked.paths[w.name.File()] || p.blocked.paths[w.name.Template().File()]
	switch {
	case isFileBlocked:
		return errLeftOut
	case w.enabled && p.blocked.units[w.name] != nil:
		if missing, _ := p.missingLinks(w); len(missing) > 0 {
			return p.blocked.units[w.name]
		}
		return errLeftOut
	case isMasked && w.enabled && w.isFromConfig && !p.isMaskedByConfig(w.name):
		return &blocker{reason: "it has been masked", cure: "run: systemctl unmask " + shell.Quote(string(w.name))}
	}
	isSameWish := (isRecorded && recorded.Enabled == w.enabled) || (p.isAdopting && p.hasAllUnits())
	isLeftToOwnCommands := isSameWish && w.isFromConfig && p.whole.MayChangeEnabling(w.name)
	if !isLeftToOwnCommands {
		if err := p.planLinks(w, recorded.Links); err != nil {
			return err
		}
	}
	if w.isFromConfig && w.enabled {
		p.plan.Record.Units[w.name] = record.Unit{Enabled: true, Links: slices.Sorted(maps.Keys(w.links))}
	} else if w.isFromConfig {
		p.plan.Record.Units[w.name] = record.Unit{}
	}
	return nil
}

// isMaskedByConfig reports whether a unit's mask may be the config's: by an item, or by one of its units' commands.
func (p *planning) isMaskedByConfig(name systemd.UnitName) bool {
	for _, candidate := range []systemd.UnitName{name, name.Template()} {
		if t := p.targets[candidate.File()]; t != nil && t.Target == maskTarget {
			return true
		}
	}
	return p.whole.MayChangeEnabling(name)
}

// planLinks makes the missing links of an enabled unit. It removes those that the unit had and should not have.
func (p *planning) planLinks(w *wish, recordedLinks []string) error {
	missing, err := p.missingLinks(w)
	if err != nil {
		return err
	}
	outgoing := slices.Clone(recordedLinks)
	if !w.enabled {
		outgoing = slices.AppendSeq(outgoing, maps.Keys(w.links))
	}
	if !w.enabled && w.isFromConfig {
		outgoing = append(outgoing, p.linksNamed(w.name)...)
	}
	slices.Sort(outgoing)
	e := &edit{planning: p}
	for _, link := range slices.Compact(outgoing) {
		found, _ := p.describe(link)
		isNeeded := p.enabling.wantedLinks[link] || p.targets[link] != nil || p.plan.Record.Paths[link].Exists()
		if found.Kind == paths.Link && found.Target != maskTarget && !isNeeded {
			e.remove(link, found)
			p.enabling.disabledNow[w.name] = true
		}
	}
	for _, link := range missing {
		object := p.defaultObject(link, paths.Link)
		object.Target = w.links[link]
		e.put(host.Put{Path: link, Object: object})
	}
	if len(e.Operations) > 0 {
		verb := host.Disables
		if w.enabled {
			verb = host.Enables
		}
		e.Step = host.Step{Text: string(verb) + " " + string(w.name), Verb: verb, Subject: string(w.name)}
		e.finish()
	}
	return nil
}

// missingLinks returns the links to make. A link that leads to a file which the unit no longer has is made anew.
func (p *planning) missingLinks(w *wish) (missing []string, err error) {
	if !w.enabled {
		return nil, nil
	}
	for _, link := range slices.Sorted(maps.Keys(w.links)) {
		found, err := p.describe(link)
		if err == nil {
			err = p.checkParents(link)
		}
		if err != nil {
			return nil, err
		}
		isAlias := paths.Parent(link) == systemd.UnitDirectory
		ownFile := systemd.UnitName(path.Base(w.links[link])).File()
		_, isPlanned := p.future.objects[ownFile]
		hasFileMoved := isPlanned || p.wasCutShort(ownFile)
		leadsToFormerFile := hasFileMoved && leadsTo(found, w.links[link]) && found.Target != w.links[link]
		switch {
		case p.targets[link] != nil:
		case !found.Exists(), leadsToFormerFile:
			missing = append(missing, link)
		case isAlias && !leadsTo(found, w.links[link]) && w.isFromConfig:
			return nil, &blocker{reason: "something else has the name of its alias, " + link, cure: "move that away"}
		}
	}
	return missing, nil
}

// linksNamed returns the links by which any unit wants or requires a unit.
func (p *planning) linksNamed(name systemd.UnitName) (links []string) {
	for _, directory := range p.dependencyDirectories(systemd.UnitDirectory) {
		links = append(links, path.Join(directory, string(name)))
	}
	return links
}

// dependencyDirectories returns the directories such as multi-user.target.wants within a directory of units.
// Some may be planned for removal.
func (p *planning) dependencyDirectories(directory string) []string {
	made := p.future.made[directory]
	known, isListed := p.enabling.directories[directory]
	if !isListed {
		known.places = p.listFuture(directory)
	} else {
		known.places = append(known.places, made[known.madeSoFar:]...)
	}
	known.places = slices.DeleteFunc(known.places, func(place string) bool {
		return !systemd.HoldsDependencies(path.Base(place))
	})
	known.madeSoFar = len(made)
	p.enabling.directories[directory] = known
	return known.places
}

// listing is the part of a directory that has been looked at.
type listing struct {
	places []string
	// madeSoFar counts the paths that the plan had put in the directory by then.
	madeSoFar int
}

// planUnmasking is for mask: false, which removes a mask whoever has made it.
func (p *planning) planUnmasking() {
	for _, unit := range p.whole.Config.Units {
		if !unit.Unmasked || p.targets[unit.Name.File()] != nil {
			continue
		}
		if found, _ := p.describe(unit.Name.File()); found.Target == maskTarget {
			e := p.startEdit(host.Removes, unit.Name.File(), found)
			e.Text = "unmask " + string(unit.Name)
			e.remove(unit.Name.File(), found)
			e.finish()
		}
		// The record needs this only to bring back a mask of the vendor's.
		if shipped, _ := p.originalOf(unit.Name.File()); shipped.Target == maskTarget {
			p.plan.Record.Paths[unit.Name.File()] = record.Path{Object: shipped.Object, IsUnmasked: true}
		}
	}
}
