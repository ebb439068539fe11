package change

import (
	"path"
	"slices"
	"strings"

	"github.com/fcos-prep/fcos-prep/internal/model/machine"
	"github.com/fcos-prep/fcos-prep/internal/syntax/paths"
	"github.com/fcos-prep/fcos-prep/internal/syntax/systemd"
)

// addNamedFiles marks each of the config's services that names a changed file, or a directory that holds one.
func (p *planning) addNamedFiles(places []string, changes *unitChanges) {
	changed := map[string]bool{}
	holdsChanged := map[string]bool{}
	for _, place := range places {
		changed[place] = true
		for directory := range paths.Upward(paths.Parent(place)) {
			holdsChanged[directory] = true
		}
	}
	isAffected := func(named string) bool {
		place, hasChangedLink := p.resolveNotingLinks(named, changed)
		return hasChangedLink || changed[place] || (holdsChanged[place] && !p.isTooWide(place))
	}
	for _, written := range p.whole.Written() {
		for _, user := range p.runningUsers(written.Manager) {
			names := []systemd.UnitName{written.Name}
			if written.Name.IsTemplate() {
				names = p.node.Instances(user, written.Name)
			}
			for _, name := range names {
				if unit := (Unit{user, name}); slices.ContainsFunc(p.pathsNamedBy(written, unit), isAffected) {
					changes.of(unit).isChanged = true
				}
			}
		}
	}
}

// resolveNotingLinks returns where a path leads, and whether one of the changed paths is a link on the way.
func (p *planning) resolveNotingLinks(named string, changed map[string]bool) (place string, hasChangedLink bool) {
	place = paths.Resolve(named, func(link string) (string, bool) {
		found, _ := p.describe(link)
		hasChangedLink = hasChangedLink || changed[link]
		return found.Target, found.Kind == paths.Link
	})
	return place, hasChangedLink
}

// isTooWide reports whether a directory holds so much that naming it says nothing about one file, as /etc or a home.
func (p *planning) isTooWide(directory string) bool {
	isSystemDirectory, _ := p.whole.SystemDirectory(directory)
	home := p.whole.HomeHolding(directory)
	return isSystemDirectory || paths.Parent(directory) == "/" || (home != nil && home.Place == directory)
}

// pathsNamedBy returns the paths in the settings of a service that say what it runs and reads.
func (p *planning) pathsNamedBy(written *machine.Unit, unit Unit) (named []string) {
	if unit.Name.Type() != systemd.Service {
		return nil
	}
	specifiers := p.specifiersOf(unit)
	for _, setting := range written.Settings {
		if setting.Section == "Unit" || setting.Section == "Install" || namesNoInput(setting.Key) {
			continue
		}
		value := specifiers.Replace(setting.Value)
		if written.Quadlet != nil && setting.Key == "Volume" {
			value, _, _ = strings.Cut(value, ":") // What follows is a path in the container.
		}
		for _, word := range wordsOfValue(value) {
			switch {
			case path.IsAbs(word):
				named = append(named, path.Clean(word))
			case written.Quadlet != nil && isBesideQuadlet(setting.Key, word):
				named = append(named, path.Join(paths.Parent(written.Quadlet.Place), word))
			case strings.HasPrefix(setting.Key, "Exec") && p.whole.Program(word) != nil:
				named = append(named, p.whole.Program(word).Path)
			}
		}
	}
	return named
}

// namesNoInput reports whether a setting's paths are only where a service works, writes or may not look.
func namesNoInput(key string) bool {
	return strings.HasSuffix(key, "Directory") || slices.Contains([]string{
		"StandardOutput", "StandardError", "PIDFile", "ReadWritePaths", "ReadOnlyPaths", "InaccessiblePaths",
		"ExecPaths", "NoExecPaths", "WorkingDir", "Tmpfs", "Mask", "Unmask",
	}, key)
}

// isBesideQuadlet reports whether Podman takes a relative word for a path beside the Quadlet (podman-systemd.unit(5)).
func isBesideQuadlet(key, word string) bool {
	takesOnlyPaths := slices.Contains([]string{"EnvironmentFile", "Yaml", "ConfigMap", "File"}, key)
	return takesOnlyPaths || strings.HasPrefix(word, ".")
}

// wordsOfValue returns each word of a value, and each part of a word such as --config=/etc/a or /etc/a:/a:ro.
func wordsOfValue(value string) (words []string) {
	isSeparator := func(r rune) bool { return strings.ContainsRune(" \t\"'=:,;<>|&()", r) }
	for _, word := range append(systemd.Words(value), value) {
		words = append(words, word)
		words = append(words, strings.FieldsFunc(word, isSeparator)...)
	}
	for i, word := range words {
		words[i] = strings.TrimLeft(word, "-@+!")
	}
	return words
}

// specifiersOf replaces the specifiers that paths usually have (systemd.unit(5)).
func (p *planning) specifiersOf(unit Unit) *strings.Replacer {
	home, settings, state := "/root", "/etc", "/var/lib"
	if user, exists := p.accounts.user(unit.User); unit.User != "" && exists {
		home = user.Home
		settings = home + "/.config"
		state = home + "/.local/state"
	}
	prefix, _, _ := strings.Cut(unit.Name.Stem(), "@")
	return strings.NewReplacer("%%", "%", "%h", home, "%E", settings, "%S", state, "%i", instanceOf(unit.Name),
		"%I", instanceOf(unit.Name), "%n", string(unit.Name), "%N", unit.Name.Stem(), "%p", prefix, "%u", unit.User)
}

// blockedPathOf returns a path that a service names, and that the plan cannot make. It returns "" if there is none.
func (p *planning) blockedPathOf(unit Unit) string {
	written := p.writtenUnit(unit)
	if written == nil {
		return ""
	}
	for _, named := range p.pathsNamedBy(written, unit) {
		place := p.whole.Resolve(named)
		_, isOnBlockedFilesystem := paths.Closest(p.blocked.filesystems, place)
		if found, _ := p.describe(place); isOnBlockedFilesystem || (p.blocked.paths[place] && !found.Exists()) {
			return named
		}
	}
	return ""
}
