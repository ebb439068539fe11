package coreos

import (
	"bytes"
	"encoding/json"
	"fmt"
	"reflect"
	"slices"

	baseutil "github.com/coreos/butane/base/util"
	"github.com/coreos/ignition/v2/config/v3_4/types"
	ignitionvalidate "github.com/coreos/ignition/v2/config/validate"
	"github.com/coreos/vcontext/path"
	"github.com/coreos/vcontext/validate"

	"github.com/fcos-prep/fcos-prep/internal/config/ignition"
	"github.com/fcos-prep/fcos-prep/internal/syntax/paths"
	"github.com/fcos-prep/fcos-prep/internal/syntax/yamldoc"
)

// Splice is a short cut: it appends generated items to the JSON of a translation. That gives the bytes which
// Translate gives for the joined tree, in a fraction of its time and memory. tree is what t was translated from.
//
// It returns nil wherever Butane would do more than put valid items at the ends of their lists. That is no fault:
// the caller then takes the ordinary path.
func (t *Translation) Splice(
	tree *yamldoc.Node, generated *ignition.Config, options Options, cache *Cache,
) (*Translation, error) {
	// Butane does not compress for the oldest versions of OpenShift, and writes no compression key for Ignition 3.0.
	encodesOtherwise := isForMachineConfig(tree) || t.Config.Version == "3.0.0"
	hasChildren := t.asParent != nil
	if hasTrailingFiles(tree) || encodesOtherwise || hasChildren || needsJoining(t.Config, generated) {
		return nil, nil
	}
	lists, err := cache.encodeOnce(toIgnition(generated), options.Compress)
	if lists == nil || err != nil {
		return nil, err
	}
	spliced, err := appendLists(t.Ignition, lists)
	if err != nil {
		return nil, fmt.Errorf("adding the generated items: %w", err)
	}
	return &Translation{Ignition: spliced, Config: t.Config.Plus(generated)}, nil
}

// hasTrailingFiles reports whether a config has trees or quadlets, whose files Butane puts after all others.
func hasTrailingFiles(tree *yamldoc.Node) bool {
	return tree.Get("storage", "trees") != nil || tree.Get("systemd", "quadlets") != nil
}

// needsJoining reports whether a generated item has to be joined with a hand-written item, checked against one or put
// before one. It is also true for a generated file with an owner, which the splice cannot write.
func needsJoining(handWritten, generated *ignition.Config) bool {
	writtenPaths := map[string]bool{}
	for _, entry := range handWritten.Entries {
		writtenPaths[entry.Path] = true
	}
	for _, unit := range handWritten.Units {
		writtenPaths[unit.Name.File()] = true
	}
	for _, entry := range generated.Entries {
		_, isAtOrBelowWritten := paths.Closest(writtenPaths, entry.Path)
		// toIgnition writes only files that belong to root.
		if isAtOrBelowWritten || entry.User.Name != "" {
			return true
		}
	}
	for _, unit := range generated.Units {
		if writtenPaths[unit.Name.File()] {
			return true
		}
	}
	return accountsNeedJoining(handWritten, generated)
}

func accountsNeedJoining(handWritten, generated *ignition.Config) bool {
	writtenUsers := map[string]bool{}
	for _, user := range handWritten.Users {
		writtenUsers[user.Name] = true
	}
	for _, user := range generated.Users {
		if writtenUsers[user.Name] || user.First {
			return true
		}
	}
	writtenGroups := map[string]bool{}
	for _, group := range handWritten.Groups {
		writtenGroups[group.Name] = true
	}
	for _, group := range generated.Groups {
		if writtenGroups[group.Name] || group.First {
			return true
		}
	}
	return false
}

// sections are the parts of an Ignition config that hold spliced items. Their JSON is the same from version 3.1 on.
type sections struct {
	Passwd  types.Passwd  `json:"passwd,omitempty"`
	Storage types.Storage `json:"storage,omitempty"`
	Systemd types.Systemd `json:"systemd,omitempty"`
}

// isValidSection reports whether Ignition's validator has nothing to say about a passwd, storage or systemd section.
func isValidSection(section any) bool {
	problems := validate.Validate(section, "json")
	// These are all the values that hold a list in which Ignition allows no duplicate.
	holders := []any{section}
	switch section := section.(type) {
	case types.Passwd:
		for _, user := range section.Users {
			holders = append(holders, user)
		}
	case types.Systemd:
		for _, unit := range section.Units {
			holders = append(holders, unit)
		}
	}
	for _, holder := range holders {
		problems.Merge(ignitionvalidate.ValidateDups(reflect.ValueOf(holder), path.New("json")))
	}
	return len(problems.Entries) == 0
}

// haveFileAtUnitsPath reports whether an item of storage has the path of a unit's file. That is the only check of
// Ignition's validator that compares two sections.
func (s sections) haveFileAtUnitsPath() bool {
	problems := types.Config{Storage: s.Storage, Systemd: s.Systemd}.Validate(path.New("json"))
	return len(problems.Entries) > 0
}

// jsonLists are compact JSON values, by section and key, such as "storage" and "files".
type jsonLists map[string]map[string]json.RawMessage

// encode returns the JSON of items that toIgnition made, or nil if Ignition's validator has anything to say about them.
func (c *Cache) encode(items sections, compress bool) (jsonLists, error) {
	if !compress {
		items.Storage.Files = c.stable.inFiles(items.Storage.Files)
	}
	items.Storage.Files = withDataURLs(items.Storage.Files)
	if compress {
		if err := c.compressAll(&items); err != nil {
			return nil, err
		}
	}
	if items.haveFileAtUnitsPath() {
		return nil, nil
	}
	lists := jsonLists{}
	for name, section := range fieldsInUse(items) {
		ofSection, err := marshalFields(section)
		if err != nil {
			return nil, err
		}
		if !c.isValidOnce(section, objectOf(ofSection)) {
			return nil, nil
		}
		if len(ofSection) > 0 {
			lists[name] = ofSection
		}
	}
	return lists, nil
}

// withDataURLs returns a copy of files in which each text is replaced by its uncompressed data URL.
// Contents that name a compression have their URL already.
func withDataURLs(files []types.File) []types.File {
	toURL := func(resource *types.Resource) {
		if resource.Source != nil && resource.Compression == nil {
			url, compression, _ := baseutil.MakeDataURL([]byte(*resource.Source), nil, false) // only compressing fails
			resource.Source = &url
			resource.Compression = compression
		}
	}
	files = slices.Clone(files)
	for i := range files {
		file := &files[i]
		toURL(&file.Contents)
		file.Append = slices.Clone(file.Append)
		for j := range file.Append {
			toURL(&file.Append[j])
		}
	}
	return files
}

// toIgnition returns generated items in Ignition's types. Each file's text stands where its URL belongs.
func toIgnition(generated *ignition.Config) sections {
	var out sections
	for _, group := range generated.Groups {
		out.Passwd.Groups = append(out.Passwd.Groups, types.PasswdGroup{
			Name: group.Name, Gid: group.GID, System: nilIfZero(group.System),
		})
	}
	for _, user := range generated.Users {
		item := types.PasswdUser{
			Name: user.Name, UID: user.UID, System: nilIfZero(user.System),
			PrimaryGroup: nilIfZero(user.PrimaryGroup), HomeDir: nilIfZero(user.Home),
			NoCreateHome: nilIfZero(user.NoCreateHome), Shell: nilIfZero(user.Shell),
		}
		for _, group := range user.Groups {
			item.Groups = append(item.Groups, types.Group(group))
		}
		out.Passwd.Users = append(out.Passwd.Users, item)
	}
	for _, entry := range generated.Entries {
		file := types.File{Node: types.Node{Path: entry.Path, Overwrite: nilIfZero(entry.Overwrite)}}
		file.Mode = entry.Mode
		if entry.Contents != nil {
			file.Contents.Source = &entry.Contents.Data
		}
		for _, text := range entry.Appends {
			file.Append = append(file.Append, types.Resource{Source: &text.Data})
		}
		out.Storage.Files = append(out.Storage.Files, file)
	}
	for _, unit := range generated.Units {
		out.Systemd.Units = append(out.Systemd.Units, types.Unit{
			Name: string(unit.Name), Enabled: unit.Enabled, Contents: &unit.Contents.Data,
		})
	}
	return out
}

func nilIfZero[T comparable](value T) *T {
	var zero T
	if value == zero {
		return nil
	}
	return &value
}

// appendLists appends to each list of a compact config the items of the added list with the same section and key.
func appendLists(config []byte, added jsonLists) ([]byte, error) {
	var joined jsonLists
	if err := json.Unmarshal(config, &joined); err != nil {
		return nil, err
	}
	for name, section := range added {
		if joined[name] == nil {
			joined[name] = map[string]json.RawMessage{}
		}
		for key, list := range section {
			if written := joined[name][key]; written != nil {
				// [a] and [b] make [a,b].
				list = slices.Concat(bytes.TrimSuffix(written, []byte("]")), []byte(","), list[1:])
			}
			joined[name][key] = list
		}
	}
	// json.Marshal would check every value again, which takes longer than all the rest of the splice.
	objects := map[string]json.RawMessage{}
	for name, section := range joined {
		objects[name] = objectOf(section)
	}
	return objectOf(objects), nil
}
