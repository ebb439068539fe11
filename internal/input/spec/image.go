package spec

import (
	"path"

	"github.com/fcos-prep/fcos-prep/internal/syntax/jsonschema"
	"github.com/fcos-prep/fcos-prep/internal/syntax/yamldoc"
)

// Image is the image section: what exists beyond the stock system.
type Image struct {
	Directories   []string
	Links         []Link
	Users, Groups []string
}

// Link is a symlink of the image. Target is absolute.
type Link struct {
	At           *yamldoc.Node
	Path, Target string
}

func linksValue() reader[[]Link] {
	linkPath, text := pathValue(), scalar("a path", typed(jsonschema.String), func(text string) (string, *mistake) { return text, nil })
	return reader[[]Link]{
		func() jsonschema.Schema {
			return jsonschema.Schema{Type: []jsonschema.Type{jsonschema.Object, jsonschema.Null}, Values: new(text.schema())}
		},
		func(d *decoder, key string, node *yamldoc.Node) (links []Link, ok bool) {
			if node.Kind != yamldoc.Map {
				d.wrongShape(key, node, "a map from each link to its target")
				return nil, false
			}
			for _, pair := range node.Pairs {
				link, linkOK := linkPath.read(d, "link", pair.Key)
				target, targetOK := text.read(d, "link target", pair.Value)
				if !path.IsAbs(target) {
					target = path.Join(path.Dir(link), target)
				}
				if linkOK && targetOK {
					links = append(links, Link{pair.Key, link, path.Clean(target)})
				}
			}
			return links, true
		},
	}
}

func imageValue() reader[Image] {
	names := oneOrMore(scalar("an account name", typed(jsonschema.String), parseName))
	return object(
		key("directories", "directories that the image has", oneOrMore(pathValue()), func(i *Image) *[]string { return &i.Directories }),
		key("links", "symlinks that the image has, each with its target", linksValue(), func(i *Image) *[]Link { return &i.Links }),
		key("users", "users that the image has", names, func(i *Image) *[]string { return &i.Users }),
		key("groups", "groups that the image has", names, func(i *Image) *[]string { return &i.Groups }),
	)
}
