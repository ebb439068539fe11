package coreos

import (
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strconv"

	omitting "github.com/clarketm/json"
	baseutil "github.com/coreos/butane/base/util"
	"github.com/coreos/ignition/v2/config/v3_4/types"
	"github.com/coreos/vcontext/validate"

	"github.com/fcos-prep/fcos-prep/internal/config/ignition"
	"github.com/fcos-prep/fcos-prep/internal/syntax/paths"
	"github.com/fcos-prep/fcos-prep/internal/syntax/yamldoc"
)

// Extend adds generated items to the translation of tree, giving the bytes that
// Translate gives for the joined tree in a fraction of its time and memory. It
// returns nil where that takes more than putting valid items at the ends of their lists.
func (t *Translation) Extend(
	tree *yamldoc.Node, generated *ignition.Config, options Options, cache *Cache,
) (*Translation, error) {
	// Butane puts the files of trees and quadlets after all others.
	filesFollow := tree.Get("storage", "trees") != nil || tree.Get("systemd", "quadlets") != nil
	// Butane does not compress for the oldest versions of OpenShift, and for Ignition 3.0 does not even say so.
	encodesOtherwise := isForMachineConfig(tree) || t.Config.Version == "3.0.0"
	if encodesOtherwise || filesFollow || t.parent != nil || overlap(t.Config, generated) {
		return nil, nil
	}
	lists, err := cache.encoded(toIgnition(generated), options.Compress)
	if lists == nil || err != nil {
		return nil, err
	}
	extended, err := splice(t.Ignition, lists)
	if err != nil {
		return nil, fmt.Errorf("adding the generated items: %w", err)
	}
	return &Translation{Ignition: extended, Config: t.Config.Plus(generated)}, nil
}

// overlap reports whether a generated item has to be joined with one of the
// user's, checked against it or put before it.
func overlap(handWritten, generated *ignition.Config) bool {
	taken := map[string]bool{}
	for _, entry := range handWritten.Entries {
		taken[entry.Path] = true
	}
	for _, unit := range handWritten.Units {
		taken[unit.Name.File()] = true
	}
	for _, user := range handWritten.Users {
		taken["user "+user.Name] = true
	}
	for _, group := range handWritten.Groups {
		taken["group "+group.Name] = true
	}
	found := false
	for _, entry := range generated.Entries {
		_, covered := paths.Closest(taken, entry.Path)
		// Only plain files are spliced.
		found = found || covered || entry.User.Name != ""
	}
	for _, unit := range generated.Units {
		found = found || taken[unit.Name.File()]
	}
	for _, user := range generated.Users {
		found = found || taken["user "+user.Name] || user.First
	}
	for _, group := range generated.Groups {
		found = found || taken["group "+group.Name] || group.First
	}
	return found
}

// sections are the parts of an Ignition config that hold generated items. Their JSON is the same from version 3.1 on.
type sections struct {
	Passwd  types.Passwd  `json:"passwd,omitempty"`
	Storage types.Storage `json:"storage,omitempty"`
	Systemd types.Systemd `json:"systemd,omitempty"`
}

// lists are compact JSON values, by section and key.
type lists map[string]map[string]json.RawMessage

// addition is generated items, and their JSON.
type addition struct {
	items sections
	lists lists
}

// encoded returns nil for items that Ignition has something to say about.
func (c *Cache) encoded(items sections, compress bool) (lists, error) {
	if c == nil {
		return encode(items, compress)
	}
	for _, known := range c.additions {
		if reflect.DeepEqual(known.items, items) {
			return known.lists, nil
		}
	}
	const mostRoles = 16
	lists, err := encode(items, compress)
	c.additions = append([]addition{{items, lists}}, c.additions[:min(len(c.additions), mostRoles-1)]...)
	return lists, err
}

func encode(items sections, compress bool) (encoded lists, err error) {
	toURL := func(resource *types.Resource) {
		if resource.Source != nil && err == nil {
			var url string
			url, resource.Compression, err = baseutil.MakeDataURL([]byte(*resource.Source), nil, compress)
			resource.Source = &url
		}
	}
	items.Storage.Files = slices.Clone(items.Storage.Files)
	for i := range items.Storage.Files {
		file := &items.Storage.Files[i]
		file.Append = slices.Clone(file.Append)
		toURL(&file.Contents)
		for j := range file.Append {
			toURL(&file.Append[j])
		}
	}
	if err != nil || len(validate.Validate(items, "json").Entries) > 0 {
		return nil, err
	}
	text, err := omitting.Marshal(items)
	if err != nil {
		return nil, err
	}
	err = json.Unmarshal(text, &encoded)
	return encoded, err
}

// toIgnition leaves each file's text where its URL belongs.
func toIgnition(generated *ignition.Config) sections {
	var out sections
	for _, group := range generated.Groups {
		out.Passwd.Groups = append(out.Passwd.Groups, types.PasswdGroup{
			Name: group.Name, Gid: group.GID, System: given(group.System),
		})
	}
	for _, user := range generated.Users {
		item := types.PasswdUser{
			Name: user.Name, UID: user.UID, System: given(user.System), PrimaryGroup: given(user.PrimaryGroup),
			HomeDir: given(user.Home), NoCreateHome: given(user.NoCreateHome), Shell: given(user.Shell),
		}
		for _, group := range user.Groups {
			item.Groups = append(item.Groups, types.Group(group))
		}
		out.Passwd.Users = append(out.Passwd.Users, item)
	}
	for _, entry := range generated.Entries {
		file := types.File{Node: types.Node{Path: entry.Path, Overwrite: given(entry.Overwrite)}}
		file.Mode = entry.Mode
		for _, text := range entry.Texts() {
			file.Append = append(file.Append, types.Resource{Source: &text.Data})
		}
		if entry.Contents != nil {
			file.Contents, file.Append = file.Append[0], file.Append[1:]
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

func given[T comparable](value T) *T {
	var zero T
	if value == zero {
		return nil
	}
	return &value
}

// splice puts lists at the ends of a compact config's. Ignition's types have their keys in alphabetical order.
func splice(config []byte, added lists) ([]byte, error) {
	var joined lists
	if err := json.Unmarshal(config, &joined); err != nil {
		return nil, err
	}
	for name, section := range added {
		if joined[name] == nil {
			joined[name] = map[string]json.RawMessage{}
		}
		for key, list := range section {
			if first := joined[name][key]; first != nil {
				list = slices.Concat(first[:len(first)-1], []byte(","), list[1:])
			}
			joined[name][key] = list
		}
	}
	// The library would scan each value again.
	return appendObject(nil, joined, func(text []byte, section map[string]json.RawMessage) []byte {
		return appendObject(text, section, func(text []byte, value json.RawMessage) []byte {
			return append(text, value...)
		})
	}), nil
}

func appendObject[V any](text []byte, object map[string]V, appendValue func([]byte, V) []byte) []byte {
	text = append(text, '{')
	for i, key := range slices.Sorted(maps.Keys(object)) {
		if i > 0 {
			text = append(text, ',')
		}
		text = appendValue(append(strconv.AppendQuote(text, key), ':'), object[key])
	}
	return append(text, '}')
}
