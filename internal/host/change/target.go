package change

import (
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/fcos-prep/fcos-prep/internal/config/ignition"
	"github.com/fcos-prep/fcos-prep/internal/host"
	"github.com/fcos-prep/fcos-prep/internal/syntax/paths"
	"github.com/fcos-prep/fcos-prep/internal/syntax/yamldoc"
)

// target is a path that Ignition would write, whichever section of the config asks for it.
// A path may move from one section to another, so targets are compared by their resolved path alone.
type target struct {
	ignition.Entry
	// place is the path with the symlinks of its directory followed, as the node will have them.
	place string
	// usersLink is a link on the way to the path that a user could have placed.
	usersLink string
	// replacesVendorFile says that Ignition replaces the vendor's file without being told to, as it does for a unit.
	replacesVendorFile bool
	// keysOf is the user whose SSH keys the file holds.
	keysOf string
}

const maskTarget = "/dev/null"

// collectTargets goes in Ignition's order: keys, then storage, then units. Of two items on one path, the later wins.
func (p *planning) collectTargets() {
	lookingPastLinks := p.withoutOutgoingLinks()
	add := func(t *target) {
		directory, usersLink := host.Follow(lookingPastLinks, p.whole.Resolve(paths.Parent(t.Path)))
		t.place = path.Join(directory, path.Base(t.Path))
		t.usersLink = usersLink
		if earlier := p.targets[t.place]; earlier != nil && t.isShared() {
			t.addTo(earlier)
		}
		if !p.wanted.Files.Has(t.place) {
			p.targets[t.place] = t
		}
	}
	for _, t := range p.keyTargets() {
		add(t)
	}
	for _, entry := range p.whole.Entries {
		if !entry.Generated {
			add(entryTarget(*entry.Entry))
		}
	}
	for _, unit := range p.whole.Config.Units {
		for _, t := range unitTargets(unit) {
			add(t)
		}
	}
}

// entryTarget leaves out the generated appends to an account file. The accounts script adds those lines.
func entryTarget(entry ignition.Entry) *target {
	isGenerated := func(text ignition.Text) bool { return text.At != nil && text.At.Generated }
	entry.Appends = slices.DeleteFunc(slices.Clone(entry.Appends), isGenerated)
	return &target{Entry: entry}
}

func unitTargets(unit ignition.Unit) (targets []*target) {
	addFile := func(name string, contents ignition.Text) {
		entry := ignition.Entry{Kind: paths.File, Path: name, Contents: &contents}
		entry.At = contents.At
		targets = append(targets, &target{Entry: entry, replacesVendorFile: true})
	}
	for _, dropin := range unit.Dropins {
		if !dropin.IsAbsent {
			addFile(unit.Name.File()+".d/"+dropin.Name, dropin.Contents)
		}
	}
	if unit.Masked {
		entry := ignition.Entry{Origin: unit.Origin, Kind: paths.Link, Path: unit.Name.File(), Target: maskTarget}
		return append(targets, &target{Entry: entry, replacesVendorFile: true})
	}
	if unit.Contents != nil && !unit.Generated {
		addFile(unit.Name.File(), *unit.Contents)
	}
	return targets
}

// isShared reports whether the config only appends to a file, or only makes sure that it exists.
func (t *target) isShared() bool { return t.Kind == paths.File && t.Contents == nil }

// addTo makes a shared file the whole of an earlier target's file, with its own appends after that.
func (t *target) addTo(earlier *target) {
	t.Contents = earlier.Contents
	t.keysOf = earlier.keysOf
	if t.Mode == nil {
		t.Mode = earlier.Mode
	}
	if !isNamed(t.User) {
		t.User = earlier.User
	}
	if !isNamed(t.Group) {
		t.Group = earlier.Group
	}
}

func isNamed(owner ignition.Owner) bool { return owner.ID != nil || owner.Name != "" }

// definition returns a hash of all that the config says about the path.
func (t *target) definition() string {
	number := func(pointer *int) string {
		if pointer == nil {
			return ""
		}
		return fmt.Sprint(*pointer)
	}
	return host.HashOf(fmt.Sprintf("%q", []string{
		string(t.Kind), t.Target, fmt.Sprint(t.Hard, t.isShared()), t.sources(),
		number(t.Mode), number(t.User.ID), t.User.Name, number(t.Group.ID), t.Group.Name,
	}))
}

// sources returns a hash of the texts and URLs that make up a file.
func (t *target) sources() string {
	var all strings.Builder
	for _, text := range t.Texts() {
		fmt.Fprintf(&all, "%q %q %s\n", text.URL, text.Hash, host.HashOf(text.Data))
	}
	return host.HashOf(all.String())
}

func (t *target) isFetched() bool {
	return slices.ContainsFunc(t.Texts(), func(text ignition.Text) bool { return text.URL != "" })
}

// item returns the target's name in messages, and its place in the config.
func (t *target) item() (string, *yamldoc.Node) {
	if t.keysOf != "" {
		return "the key file of " + t.keysOf, t.At
	}
	return t.place, t.At
}

// withoutOutgoingLinks returns the node as it is without the recorded symlinks. The config resolves the links
// that it still has. One that it has dropped must not lead a new path elsewhere, even while it stays in force.
func (p *planning) withoutOutgoingLinks() host.Observer {
	outgoing := map[string]bool{}
	for place, recorded := range p.old.Paths {
		if recorded.Kind == paths.Link {
			outgoing[place] = true
		}
	}
	return &pathResolver{Observer: p.node, hidden: outgoing, seen: map[string]lookup{}}
}

// pathResolver is a node to follow paths on. It hides some paths, and looks at each other path only once.
type pathResolver struct {
	host.Observer
	hidden map[string]bool
	seen   map[string]lookup
}

type lookup struct {
	info host.FileInfo
	err  error
}

func (r *pathResolver) Lstat(place string) (host.FileInfo, error) {
	found, isSeen := r.seen[place]
	if isSeen {
		return found.info, found.err
	}
	found.info, found.err = r.Observer.Lstat(place)
	if _, isHidden := paths.Closest(r.hidden, place); isHidden {
		found = lookup{err: fs.ErrNotExist}
	}
	r.seen[place] = found
	return found.info, found.err
}
