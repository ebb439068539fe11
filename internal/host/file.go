package host

import (
	"errors"
	"io/fs"
	"path"
	"slices"

	"github.com/fcos-prep/fcos-prep/internal/config/ignition"
	"github.com/fcos-prep/fcos-prep/internal/syntax/systemd"
	"github.com/fcos-prep/fcos-prep/internal/syntax/yamldoc"
)

// file is a generated file or unit.
type file struct {
	path, contents string
	// unit is empty for a file that is not one.
	unit systemd.UnitName
	// at is where a check of it points, and item the spec's item that it comes from.
	at, item *yamldoc.Node
}

func unitFile(name systemd.UnitName) file { return file{path: name.File(), unit: name} }

// generatedFiles leaves out the appends to the account files, which are checked as accounts.
func generatedFiles(generated *ignition.Config) []file {
	var files []file
	for _, entry := range generated.Entries {
		if entry.Contents != nil {
			files = append(files,
				file{path: entry.Path, contents: entry.Contents.Data, at: entry.At, item: entry.Source})
		}
	}
	for _, unit := range generated.Units {
		files = append(files, file{unit.Name.File(), unit.Contents.Data, unit.Name, unit.At, unit.Source})
	}
	return files
}

// links returns the symlinks that enabling the unit makes.
func (f file) links() []string {
	var links []string
	for _, setting := range systemd.Parse(f.contents) {
		suffix := map[string]string{"WantedBy": ".wants/", "RequiredBy": ".requires/"}[setting.Key]
		if f.unit != "" && setting.Section == "Install" && suffix != "" {
			links = append(links, systemd.UnitName(setting.Value).File()+suffix+string(f.unit))
		}
	}
	return links
}

func (f file) missingLinks(node Observer) []string {
	return slices.DeleteFunc(f.links(), func(link string) bool {
		_, err := node.Lstat(link)
		return err == nil
	})
}

// ownLinks returns those of its links that the node has, and that lead to it.
func (f file) ownLinks(node Observer) []string {
	return slices.DeleteFunc(f.links(), func(link string) bool {
		target, _ := node.Readlink(link)
		return path.Base(target) != string(f.unit)
	})
}

// masked is where the link of a masked unit leads.
const masked = "/dev/null"

var errForeign = errors.New("a file that fcos-prep did not generate")

// installed returns the file as the node has it. It fails with errForeign for one that is not ours.
func (f file) installed(node Observer) (file, error) {
	info, err := node.Lstat(f.path)
	if err != nil {
		return file{}, err
	}
	if !info.Type.IsRegular() {
		return file{}, errForeign
	}
	if f.contents, err = node.ReadFile(f.path); err == nil && !ignition.IsGenerated(f.contents) {
		return file{}, errForeign
	}
	return f, err
}

func (f file) isOn(node Observer) bool {
	have, err := f.installed(node)
	return err == nil && have.contents == f.contents
}

func (v *verifier) file(want file) {
	const generated = "as generated"
	s := v.about(want.path, want.at)
	have, err := want.installed(v.node)
	switch {
	case err != nil:
		s.failed(aspectInstalled, generated, err)
	case have.contents != want.contents:
		s.add(Differs, aspectInstalled, generated, "other contents")
	default:
		s.add(OK, aspectInstalled, generated, generated)
	}
	if want.unit != "" {
		s.nextBoot(v.foreignDropins(want.unit))
	}
	if len(want.links()) == 0 || errors.Is(err, fs.ErrNotExist) {
		return
	}
	found := "enabled"
	if missing := want.missingLinks(v.node); len(missing) > 0 {
		found = "disabled: there is no " + missing[0]
	}
	for _, link := range want.links() {
		if target, _ := v.node.Readlink(link); target == masked {
			found = "disabled: " + link + " leads to " + masked
		}
	}
	s.equal(aspectEnabled, "enabled", found)
}
