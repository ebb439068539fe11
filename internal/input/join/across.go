package join

import (
	"path"

	"github.com/fcos-prep/fcos-prep/internal/finding"
	"github.com/fcos-prep/fcos-prep/internal/syntax/systemd"
	"github.com/fcos-prep/fcos-prep/internal/syntax/yamldoc"
)

// claim is an item that puts something at a path on the node.
type claim struct {
	list, path string
	at         *yamldoc.Node
}

// claimed holds the claims of the configs so far, by path.
type claimed map[string]claim

// add finds one path claimed from two different lists, such as a
// file and a link. Butane would name one place only, or let one side win.
func (earlier claimed) add(config *yamldoc.Node, findings *finding.List) {
	own := claims(config)
	defer func() {
		for _, c := range own {
			if other, taken := earlier[c.path]; !taken || other.list != c.list {
				earlier[c.path] = c
			}
		}
	}()
	for _, c := range own {
		if other, taken := earlier[c.path]; taken && other.list != c.list {
			findings.Add(finding.Conflict, c.at.Pos(), "%s is a %s here and a %s elsewhere",
				c.path, rules[c.list].noun, rules[other.list].noun).
				Also(other.at.Pos(), "the other item").Hint("%s", finding.ConflictHint(other.at.Pos(), c.at.Pos()))
		}
	}
}

func claims(config *yamldoc.Node) []claim {
	var all []claim
	for _, list := range []string{"files", "directories", "links"} {
		for _, item := range config.Get("storage", list).Elements() {
			all = append(all, claim{list, path.Clean(item.Get("path").Text()), item})
		}
	}
	for _, item := range config.Get("storage", "filesystems").Elements() {
		if mountpoint := item.Get("path").Text(); path.IsAbs(mountpoint) &&
			item.Get("with_mount_unit").Fingerprint() == `"true"` {
			all = append(all, claim{
				"filesystems", systemd.PathUnit(path.Clean(mountpoint), systemd.Mount).File(), item,
			})
		}
	}
	for _, item := range config.Get("systemd", "units").Elements() {
		if !item.Get("contents").IsNull() || !item.Get("contents_local").IsNull() {
			all = append(all, claim{"units", systemd.UnitName(item.Get("name").Text()).File(), item})
		}
	}
	return all
}
