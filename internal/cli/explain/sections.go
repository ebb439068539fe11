package explain

import (
	"slices"

	"github.com/fcos-prep/fcos-prep/internal/config/ignition"
	"github.com/fcos-prep/fcos-prep/internal/finding"
	"github.com/fcos-prep/fcos-prep/internal/pipeline"
	"github.com/fcos-prep/fcos-prep/internal/syntax/paths"
	"github.com/fcos-prep/fcos-prep/internal/syntax/yamldoc"
)

// listedItem is a file, unit, account or filesystem, with the place that declares it.
type listedItem struct {
	// kind is a plural, such as "Files".
	kind, name string
	at         finding.Position
}

// describeFilesystem names a filesystem's device, and says if Ignition erases it.
func describeFilesystem(filesystem ignition.Filesystem) string {
	item := filesystem.At
	if item.Get("device") == nil {
		return filesystem.Path
	}
	details := "on " + item.Get("device").Text()
	for _, key := range []string{"wipe_filesystem", "wipeFilesystem"} {
		if wipes, _ := yamldoc.ParseSwitch(item.Get(key).Text()); wipes {
			details += ", which is erased and formatted"
		}
	}
	return filesystem.Path + " (" + details + ")"
}

// butaneSections lists the hand-written items, and then the items that merged configs add or change.
func (p *page) butaneSections(result *pipeline.Result) {
	if result.Merged.Partial {
		p.addTask("Check the config that this one merges or is replaced by: it was not checked here.")
	}
	if result.Merged.ReplacedAt != nil {
		p.addTask("Ignition discards everything but the config under ignition.config.replace.")
		p.listItems("From the config that replaces this one", itemsOf(result.Merged))
		return
	}
	p.listItems("As written in Butane's sections", itemsOf(result.HandWritten))
	isListed := map[listedItem]bool{}
	for _, item := range slices.Concat(itemsOf(result.HandWritten), itemsOf(result.Config)) {
		isListed[item] = true
	}
	p.listItems("From the configs that it merges",
		slices.DeleteFunc(itemsOf(result.Merged), func(item listedItem) bool { return isListed[item] }))
}

// listItems adds a section that lists items by their kind.
func (p *page) listItems(title string, items []listedItem) {
	p.heading(title)
	for _, item := range items {
		p.listed(item.at, item.kind, item.name)
	}
}

// itemsOf returns the items of a config that are not generated. A generated item is explained with the spec's key
// that it comes from.
func itemsOf(config *ignition.Config) (items []listedItem) {
	add := func(origin ignition.Origin, kind, name string) {
		if !origin.Generated {
			items = append(items, listedItem{kind, name, origin.At.Pos()})
		}
	}
	for _, filesystem := range config.Filesystems {
		add(filesystem.Origin, "Filesystems", describeFilesystem(filesystem))
	}
	for _, group := range config.Groups {
		add(group.Origin, "Groups", group.Name)
	}
	for _, user := range config.Users {
		add(user.Origin, "Users", user.Name)
	}
	kinds := map[paths.Kind]string{paths.File: "Files", paths.Directory: "Directories", paths.Link: "Links"}
	for _, entry := range config.Entries {
		add(entry.Origin, kinds[entry.Kind], entry.Path)
	}
	for _, unit := range config.Units {
		add(unit.Origin, "Units", string(unit.Name))
	}
	return items
}
