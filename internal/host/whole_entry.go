package host

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/fcos-prep/fcos-prep/internal/config/ignition"
	"github.com/fcos-prep/fcos-prep/internal/input/spec"
	"github.com/fcos-prep/fcos-prep/internal/model/distro"
	"github.com/fcos-prep/fcos-prep/internal/model/machine"
	"github.com/fcos-prep/fcos-prep/internal/plan"
	"github.com/fcos-prep/fcos-prep/internal/syntax/paths"
	"github.com/fcos-prep/fcos-prep/internal/syntax/yamldoc"
)

// aboutPath returns the subject for a path that Ignition wrote, with the reason why it may be gone or other by now.
func (v *verifier) aboutPath(name, place string, at *yamldoc.Node) subject {
	access, holder := v.Whole.System.Access(place), v.Whole.MountHolding(place)
	isCovered := holder != nil && holder.Source != holder.Where &&
		!v.Whole.IgnitionMounts(v.Whole.Resolve(holder.Where))
	return v.about(name, at).
		excusedIf(access == distro.Volatile || access == distro.Kernel, "nothing lasts there").
		excusedIf(isCovered, "a mount of the config covers it").
		excusedIf(slices.Contains([]string{distro.ResolvConf, "/etc/machine-id", "/etc/adjtime"}, place),
			"the system rewrites it").
		excusedIf(v.Whole.ChangeTo(place) == machine.Rewritten, byOwnCommand)
}

func kindOf(info FileInfo) string {
	switch {
	case info.Type.IsDir():
		return string(paths.Directory)
	case info.Type == fs.ModeSymlink:
		return string(paths.Link)
	case info.Type.IsRegular():
		return string(paths.File)
	}
	return "special file"
}

func (v *verifier) declaredEntry(entry machine.Entry) {
	s := v.aboutPath(entry.Path, entry.Place, entry.At)
	if entry.Hard {
		s.holds(v.node.IsSameFile(entry.Path, entry.Target), aspectLink, "a hard link to "+entry.Target, "none")
		return
	}
	info, err := v.node.Lstat(entry.Path)
	if expected := "a " + string(entry.Kind); err != nil {
		s.failed(aspectExists, expected, err)
		return
	} else if !s.equal(aspectExists, expected, "a "+kindOf(info)) {
		return
	}
	if entry.Kind == paths.Link {
		target, _ := v.node.Readlink(entry.Path)
		s.equal(aspectLink, "to "+path.Clean(entry.Target), "to "+path.Clean(target))
	} else if len(entry.Texts()) > 0 {
		s.contents(entry.Path, entry.Contents != nil, entry.Texts())
	}
	s.declaredOwnership(entry, info)
}

// growingFiles get further lines from the system's own tools, which also edit those of the account files.
var growingFiles = []string{"passwd", "group", "shadow", "gshadow", "subuid", "subgid", "shells", "crypttab"}

// contents compares a regular file. Unless it is whole, the texts were appended to what the system had.
func (s subject) contents(file string, isWhole bool, texts []ignition.Text) {
	const expected = "as written"
	isFetched := func(text ignition.Text) bool { return text.URL != "" }
	if slices.ContainsFunc(texts, isFetched) && (len(texts) > 1 || texts[0].Hash == "" || !isWhole) {
		s.add(Unchecked, aspectContents, expected, "it comes from a URL, and no hash covers the whole file")
		return
	}
	opened, err := s.node.Open(file)
	if err != nil {
		s.failed(aspectContents, expected, err)
		return
	}
	defer func() { _ = opened.Close() }()
	if texts[0].Hash != "" {
		same, err := ignition.HasHash(opened, texts[0].Hash)
		s.holds(same && err == nil, aspectContents, "those of the hash", "other contents")
		return
	}
	var written strings.Builder
	for _, text := range texts {
		written.WriteString(text.Data)
	}
	data, err := io.ReadAll(io.LimitReader(opened, int64(written.Len())+yamldoc.MaxSize))
	isGrowing := paths.Parent(file) == "/etc" && slices.Contains(growingFiles, path.Base(file))
	switch found := string(data); {
	case err != nil:
		s.failed(aspectContents, expected, err)
	case isGrowing || path.Base(file) == "authorized_keys":
		missing := missingLines(written.String(), found, isGrowing)
		s.holds(missing == 0, aspectContents, "each line that was written", fmt.Sprintf("%d missing", missing))
	case isWhole:
		s.holds(found == written.String(), aspectContents, expected, "other contents")
	default:
		lacks := func(text ignition.Text) bool { return !strings.Contains(found, text.Data) }
		s.holds(!slices.ContainsFunc(texts, lacks), aspectContents, "what was appended", "not all of it")
	}
}

// missingLines counts them. Where the fields may be edited, a line goes by its name and id.
func missingLines(written, found string, byName bool) (missing int) {
	key := func(line string) string {
		fields := strings.Split(strings.TrimSpace(line), ":")
		if !byName || len(fields) < 4 {
			return strings.TrimSpace(line)
		} else if len(fields) > 7 { // a shadow line has a date there
			return fields[0]
		}
		return fields[0] + ":" + fields[2]
	}
	has := map[string]bool{"": true}
	for line := range strings.Lines(found) {
		has[key(line)] = true
	}
	for line := range strings.Lines(written) {
		if !has[key(line)] {
			missing++
		}
	}
	return missing
}

func ownerName(owner ignition.Owner, otherwise string) string {
	if owner.ID != nil {
		return strconv.Itoa(*owner.ID)
	}
	return cmp.Or(owner.Name, otherwise)
}

// declaredOwnership knows Ignition's defaults only for what it makes anew. Anything else keeps what it had.
func (s subject) declaredOwnership(entry machine.Entry, info FileInfo) {
	var mode *spec.Mode
	var user, group string
	if entry.Contents != nil {
		user, mode = "0", new(spec.Mode(0o644))
		if parent, err := s.node.Stat(paths.Parent(entry.Path)); err == nil && parent.Mode&0o2000 == 0 {
			group = "0"
		}
	}
	if entry.Mode != nil {
		mode = new(spec.Mode(*entry.Mode))
		// Whether Ignition sets the special bits of an older spec depends on its release.
		if s.Whole.Config.Version < "3.6" && info.Mode&0o7000 == 0 {
			*mode &= 0o777
		}
	}
	user, group = ownerName(entry.User, user), ownerName(entry.Group, group)
	isStep := func(step plan.Step) bool { return step.Path == entry.Place && !step.Owner.IsZero() }
	isPlanned := slices.ContainsFunc(s.Plan.Mounts, func(m *plan.Mount) bool {
		return slices.ContainsFunc(m.Steps, isStep)
	})
	// The mount's own check has the last word on its source.
	if !isPlanned && (user != "" || group != "" || mode != nil) {
		s.excusedIf(s.Whole.ChangeTo(entry.Place) != machine.Kept, "the config or tmpfiles.d may have done that").
			ownershipOf(info, nil, user, group, mode)
	}
}

// declaredText checks the file of a unit or a drop-in.
func (v *verifier) declaredText(file string, text ignition.Text) {
	s := v.aboutPath(file, file, text.At)
	switch info, err := v.node.Lstat(file); {
	case errors.Is(err, fs.ErrNotExist) && text.Data == "": // Ignition writes no drop-in that has no contents
	case err != nil:
		s.failed(aspectContents, "as written", err)
	case !info.Type.IsRegular():
		s.add(Differs, aspectContents, "as written", "a "+kindOf(info))
	default:
		s.contents(file, true, []ignition.Text{text})
	}
}
