package spec

import (
	"path"

	"github.com/fcos-prep/fcos-prep/internal/finding"
	"github.com/fcos-prep/fcos-prep/internal/syntax/jsonschema"
	"github.com/fcos-prep/fcos-prep/internal/syntax/yamldoc"
)

// Image is the image section: what exists beyond the stock system.
type Image struct {
	// Snapshots are the names that the files give, each relative to its own file.
	Snapshots     []Located[string]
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
	linkPath := pathValue()
	text := scalar("a path", typed(jsonschema.String), func(text string) (string, *mistake) { return text, nil })
	return reader[[]Link]{
		func() jsonschema.Schema { return jsonschema.MapOf(text.schema()) },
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

func imageKeys() keys[Image] {
	names := oneOrMore(scalar("an account name", typed(jsonschema.String), parseName))
	snapshot := convert(fileNameValue(), func(name Located[string], _ *yamldoc.Node) []Located[string] {
		return []Located[string]{name}
	})
	return keys[Image]{
		key("snapshot", snapshot, unite, func(i *Image) *[]Located[string] { return &i.Snapshots },
			"a file from fcos-prep snapshot, relative to this one, in place of the built-in facts"),
		key("directories", oneOrMore(pathValue()), unite, func(i *Image) *[]string { return &i.Directories },
			"directories that the image has"),
		key("links", linksValue(), unite, func(i *Image) *[]Link { return &i.Links },
			"symlinks that the image has, each with its target"),
		key("users", names, unite, func(i *Image) *[]string { return &i.Users }, "users that the image has"),
		key("groups", names, unite, func(i *Image) *[]string { return &i.Groups }, "groups that the image has"),
	}
}

// JoinLinks keeps one link for each path.
func JoinLinks(links []Link, findings *finding.List) []Link {
	return JoinBy(links, func(l Link) string { return l.Path }, func(into *Link, more Link) {
		if into.Target != more.Target {
			ReportConflict(findings, "the target of link "+more.Path, into.At, more.At)
		}
	})
}
