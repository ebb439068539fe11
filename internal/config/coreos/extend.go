package coreos

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"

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
func (t *Translation) Extend(tree *yamldoc.Node, generated *ignition.Config, options Options) (*Translation, error) {
	// Butane puts the files of trees and quadlets after all others.
	filesFollow := tree.Get("storage", "trees") != nil || tree.Get("systemd", "quadlets") != nil
	// Butane does not compress for the oldest versions of OpenShift, and for Ignition 3.0 does not even say so.
	encodesOtherwise := tree.Get("variant").Text() == "openshift" || t.Config.Version == "3.0.0"
	if encodesOtherwise || filesFollow || t.parent != nil || overlap(t.Config, generated) {
		return nil, nil
	}
	items, err := toIgnition(generated, options.Compress)
	if err != nil || len(validate.Validate(items, "json").Entries) > 0 {
		return nil, err
	}
	addition, err := omitting.Marshal(items)
	if err != nil {
		return nil, err
	}
	extended, err := splice(t.Ignition, addition)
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
		found = found || covered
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

func toIgnition(generated *ignition.Config, compress bool) (sections, error) {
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
			url, compression, err := baseutil.MakeDataURL([]byte(text.Data), nil, compress)
			if err != nil {
				return out, err
			}
			file.Append = append(file.Append, types.Resource{Source: &url, Compression: compression})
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
	return out, nil
}

func given[T comparable](value T) *T {
	var zero T
	if value == zero {
		return nil
	}
	return &value
}

// splice joins two compact JSON values: lists end to end, and objects key by key.
// It is used only on objects whose keys Ignition's types have in alphabetical order.
func splice(first, second json.RawMessage) (json.RawMessage, error) {
	switch {
	case first == nil:
		return second, nil
	case first[0] == '[':
		return bytes.Join([][]byte{first[:len(first)-1], second[1:]}, []byte(",")), nil
	}
	var joined, added map[string]json.RawMessage
	if err := errors.Join(json.Unmarshal(first, &joined), json.Unmarshal(second, &added)); err != nil {
		return nil, err
	}
	for key, value := range added {
		var err error
		if joined[key], err = splice(joined[key], value); err != nil {
			return nil, err
		}
	}
	return json.Marshal(joined)
}
