package verify

import (
	"fmt"

	"github.com/fcos-prep/fcos-prep/internal/host/inspect"
	"github.com/fcos-prep/fcos-prep/internal/plan"
)

func (r *report) aboutMount(planned *plan.Mount) subject {
	return r.about("mount "+planned.Mountpoint, planned.At)
}

func (r *report) mount(mount inspect.Mount) {
	s := r.aboutMount(mount.Planned)
	source := mount.Planned.Source
	switch mount.Presence() {
	case inspect.NotMounted:
		s.add(Differs, aspectSource, source, "not mounted")
	case inspect.WrongSource:
		s.add(Differs, aspectSource, source, mount.Top().Describe())
	case inspect.Covered:
		s.add(Differs, aspectSource, source, "covered by a mount on top: "+mount.Top().Describe())
	case inspect.Up:
		s.add(OK, aspectSource, source, source)
		s.flags(mount.Flags)
		s.holds(!mount.Propagation.Differs(), aspectPropagation,
			describePropagation(mount.Propagation.Wanted), describePropagation(mount.Propagation.Found))
		s.idMap(mount.IDMap)
		if mount.Label != nil {
			s.label(mount.Label)
		}
		for _, sub := range mount.Submounts {
			s.submount(sub)
		}
	}
	for _, path := range mount.Paths {
		r.path(path)
	}
}

func (s subject) flags(flags *inspect.Value[inspect.FlagSet]) {
	if flags == nil {
		return
	}
	wanted := flags.Wanted.String()
	found := flags.Found.String()
	// The words leave out relatime and strictatime, so two different sets can read alike.
	if found == wanted {
		found += ", with other access times"
	}
	s.holds(!flags.Differs(), aspectFlags, wanted, found)
}

func describePropagation(propagation inspect.Propagation) string {
	words := map[inspect.Tie]string{
		inspect.Private:    "private",
		inspect.Receives:   "receives from the source",
		inspect.TwoWay:     "shared with the source",
		inspect.Unbindable: "unbindable",
	}[propagation.Tie]
	if propagation.SharedOnward {
		words += ", and is shared onward"
	}
	return words
}

func (s subject) idMap(idMap *inspect.IDMap) {
	const none = "no ids mapped"
	switch {
	case idMap == nil:
	case idMap.Wanted == nil:
		s.add(Differs, aspectIDMap, none, "mapped ids")
	default:
		found := none
		if idMap.IsMapped {
			found = "another map"
		}
		s.holds(idMap.Matches, aspectIDMap, fmt.Sprintf("%s as %s", idMap.Wanted.From, idMap.Wanted.To), found)
	}
}

func (s subject) submount(sub inspect.Submount) {
	expected := sub.Place + " shows " + sub.Original.Mountpoint
	if sub.Copy == nil && !sub.Required {
		s.add(Unchecked, aspectSubmount, expected, "not there, which is right if it was mounted later")
		return
	}
	s.holds(!sub.IsMissing(), aspectSubmount, expected, "missing")
	s.report.about("mount "+sub.Place, s.at).flags(sub.Flags)
}

// surroundings records only what is wrong.
func (r *report) surroundings(planned *plan.Mount, found inspect.Surroundings) {
	s := r.aboutMount(planned)
	if found.UsersLink != "" {
		s.add(Differs, aspectLink, "no link that a user could have placed", found.UsersLink)
	}
	for _, place := range found.AbsentFilesystems {
		s.add(Differs, aspectFilesystem, "the config's filesystem on "+place, "not mounted")
	}
	s.nextBoot(found.Overrides)
}

func (r *report) handWrittenMount(mount inspect.HandWrittenMount) {
	s := r.about("mount "+mount.Mountpoint, mount.Wanted.At).excusedBy(mount.Excuse)
	switch {
	case mount.Found == nil:
		s.add(Differs, aspectSource, "mounted", "not mounted")
	case mount.ByTypeOnly:
		s.holds(mount.Matches, aspectSource, "mounted", mount.Found.Describe())
	default:
		s.holds(mount.Matches, aspectSource, mount.Wanted.Source, mount.Found.Describe())
	}
	s.flags(mount.Flags)
}
