package coreos

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"path"
	"strings"

	"github.com/coreos/ignition/v2/config/v3_6/types"
	"github.com/vincent-petithory/dataurl"

	"github.com/fcos-prep/fcos-prep/internal/config/ignition"
	"github.com/fcos-prep/fcos-prep/internal/finding"
	"github.com/fcos-prep/fcos-prep/internal/syntax/paths"
	"github.com/fcos-prep/fcos-prep/internal/syntax/systemd"
	"github.com/fcos-prep/fcos-prep/internal/syntax/yamldoc"
)

// Decode reads valid Ignition JSON. tree is the Butane config that it was made
// from, or the JSON's own tree, and gives each item its origin.
func Decode(text []byte, tree *yamldoc.Node, findings *finding.List) (*ignition.Config, error) {
	// Later versions only add fields, so one set of types reads them all.
	var raw types.Config
	if err := json.Unmarshal(text, &raw); err != nil {
		return nil, fmt.Errorf("reading the Ignition config: %w", err)
	}
	d := decoder{origins: newOrigins(tree), findings: findings, room: yamldoc.MaxSize}
	partial := len(raw.Ignition.Config.Merge) > 0 || raw.Ignition.Config.Replace.Source != nil
	config := &ignition.Config{Version: raw.Ignition.Version, Partial: partial}
	if raw.Ignition.Config.Replace.Source != nil {
		config.ReplacedAt = tree.Near("ignition").Near("config").Near("replace")
	}
	for _, file := range raw.Storage.Files {
		config.Entries = append(config.Entries, d.file(file))
	}
	for _, directory := range raw.Storage.Directories {
		entry := d.entry(paths.Directory, directory.Node)
		entry.Mode = directory.Mode
		config.Entries = append(config.Entries, entry)
	}
	for _, link := range raw.Storage.Links {
		entry := d.entry(paths.Link, link.Node)
		entry.Target, entry.Hard = value(link.Target), value(link.Hard)
		config.Entries = append(config.Entries, entry)
	}
	for _, filesystem := range raw.Storage.Filesystems {
		if mountpoint := value(filesystem.Path); mountpoint != "" {
			config.Filesystems = append(config.Filesystems, ignition.Filesystem{
				Origin: d.origins.filesystem(mountpoint), Path: path.Clean(mountpoint),
			})
		}
	}
	for _, unit := range raw.Systemd.Units {
		config.Units = append(config.Units, d.unit(unit))
	}
	for _, user := range raw.Passwd.Users {
		config.Users = append(config.Users, d.user(user))
	}
	for _, group := range raw.Passwd.Groups {
		config.Groups = append(config.Groups, ignition.Group{
			Origin: d.origins.find(d.origins.groups, group.Name), Name: group.Name, GID: group.Gid,
			System: value(group.System), Deleted: isFalse(group.ShouldExist),
		})
	}
	return config, nil
}

type decoder struct {
	origins  origins
	findings *finding.List
	// room is how many more bytes compressed contents may expand to.
	room int
}

func (d *decoder) entry(kind paths.Kind, node types.Node) ignition.Entry {
	return ignition.Entry{
		Origin: d.origins.entry(node.Path), Kind: kind, Path: path.Clean(node.Path), Overwrite: value(node.Overwrite),
		User:  ignition.Owner{Name: value(node.User.Name), ID: node.User.ID},
		Group: ignition.Owner{Name: value(node.Group.Name), ID: node.Group.ID},
	}
}

func (d *decoder) file(file types.File) ignition.Entry {
	entry := d.entry(paths.File, file.Node)
	entry.Mode = file.Mode
	if file.Contents.Source != nil {
		entry.Contents = new(d.text(file.Contents, entry.At.Near("contents")))
	}
	for i, resource := range file.Append {
		entry.Appends = append(entry.Appends, d.text(resource, entry.At.Near("append").Item(i)))
	}
	return entry
}

func (d *decoder) text(resource types.Resource, at *yamldoc.Node) ignition.Text {
	text := ignition.Text{At: at.Near("inline", "local", "source")}
	source := value(resource.Source)
	if !strings.HasPrefix(source, "data:") {
		text.URL = source
		return text
	}
	if d.room < 0 {
		return text
	}
	data, err := DecodeDataURL(source, value(resource.Compression), d.room)
	switch {
	case errors.Is(err, errTooLarge):
		d.room = -1
		d.findings.Add(finding.LimitExceeded, text.At.Pos(), "%v", err).
			Hint("let Ignition fetch large files from a URL")
	case err != nil:
		d.findings.Add(finding.InvalidValue, text.At.Pos(),
			"Ignition will not be able to decode these contents: %v", err).
			Hint("set compression only for contents that are compressed already")
	case value(resource.Compression) != "":
		d.room -= len(data)
	}
	text.Data = string(data)
	return text
}

var errTooLarge = fmt.Errorf("compressed contents expand past the limit of %d MiB", yamldoc.MaxSize>>20)

// DecodeDataURL returns the contents of a data URL. If they are compressed, they may expand to most bytes.
func DecodeDataURL(source, compression string, most int) ([]byte, error) {
	decoded, err := dataurl.DecodeString(source)
	if err != nil {
		return nil, err
	}
	if compression != "gzip" {
		return decoded.Data, nil
	}
	reader, err := gzip.NewReader(bytes.NewReader(decoded.Data))
	if err != nil {
		return nil, err
	}
	data, err := io.ReadAll(io.LimitReader(reader, int64(most)+1))
	if len(data) > most {
		return nil, errTooLarge
	}
	return data, err
}

func (d *decoder) unit(raw types.Unit) ignition.Unit {
	unit := ignition.Unit{Name: systemd.UnitName(raw.Name), Enabled: raw.Enabled, Masked: value(raw.Mask)}
	unit.Origin = d.origins.unit(unit.Name)
	if value(raw.Contents) != "" {
		unit.Contents = &ignition.Text{Data: *raw.Contents, At: unit.At.Near("contents", "contents_local", "path")}
		unit.Generated = unit.Contents.At.Generated
	}
	for i, dropin := range raw.Dropins {
		at := unit.At.Near("dropins").Item(i).Near("contents", "contents_local")
		contents := ignition.Text{Data: value(dropin.Contents), At: at}
		unit.Dropins = append(unit.Dropins, ignition.Dropin{Name: dropin.Name, Contents: contents})
	}
	return unit
}

func (d *decoder) user(raw types.PasswdUser) ignition.User {
	user := ignition.User{
		Origin: d.origins.find(d.origins.users, raw.Name), Name: raw.Name, UID: raw.UID,
		Gecos: value(raw.Gecos), Home: value(raw.HomeDir), Shell: value(raw.Shell),
		PrimaryGroup: value(raw.PrimaryGroup),
		System:       value(raw.System), NoCreateHome: value(raw.NoCreateHome), NoUserGroup: value(raw.NoUserGroup),
		HasPassword: raw.PasswordHash != nil, Deleted: isFalse(raw.ShouldExist),
	}
	for _, group := range raw.Groups {
		user.Groups = append(user.Groups, string(group))
	}
	return user
}

func value[T any](pointer *T) (pointed T) {
	if pointer != nil {
		pointed = *pointer
	}
	return pointed
}

func isFalse(flag *bool) bool { return flag != nil && !*flag }
