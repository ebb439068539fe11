// Package spec decodes the keys that fcos-prep adds to Butane into validated
// values with their positions. After it, a path is clean and absolute, a name
// is safe to write and a mode is in range.
package spec

import (
	"slices"
	"sync"

	"github.com/fcos-prep/fcos-prep/internal/finding"
	"github.com/fcos-prep/fcos-prep/internal/finding/suggest"
	"github.com/fcos-prep/fcos-prep/internal/syntax/jsonschema"
	"github.com/fcos-prep/fcos-prep/internal/syntax/yamldoc"
	"github.com/fcos-prep/fcos-prep/pkg/diag"
)

// Spec is our sections of one or more files.
type Spec struct {
	Allow    []diag.Code
	Mounts   []Mount
	GPUs     []GPU
	Accounts Accounts
	Image    Image
}

// The keys that are read before the others, because they decide what the others are.
const (
	IncludeKey = "include"
	VarsKey    = "vars"
)

// JobKeys returns the sections that generate something.
func JobKeys() []string { return []string{"bind_mounts", "gpus", "accounts"} }

// Keys returns every top-level key that is not Butane's.
func Keys() []string { return append(JobKeys(), "image", "allow", IncludeKey, VarsKey) }

var sections = sync.OnceValue(func() []field[Spec] {
	return []field[Spec]{
		key("allow", "findings that are accepted, by code", oneOrMore(choice[diag.Code](finding.Codes()...)), func(s *Spec) *[]diag.Code { return &s.Allow }),
		key("bind_mounts", "bind mounts, written as systemd mount units", list(mountValue()), func(s *Spec) *[]Mount { return &s.Mounts }),
		key("gpus", "permissions of GPU device nodes", list(gpuValue()), func(s *Spec) *[]GPU { return &s.GPUs }),
		key("accounts", "users, groups and memberships that never collide with useradd", accountsValue(), func(s *Spec) *Accounts { return &s.Accounts }),
		key("image", "what a derived image has beyond the stock system", imageValue(), func(s *Spec) *Image { return &s.Image }),
	}
})

// Decode reads our sections of each file into one spec. Items that are not usable are left out.
func Decode(roots []*yamldoc.Node, vars *Vars, findings *finding.List) *Spec {
	d := &decoder{vars, findings}
	all := new(Spec)
	for _, root := range roots {
		var one Spec
		for _, section := range sections() {
			if node := root.Get(section.name); !node.IsNull() {
				section.read(d, node, &one)
			}
		}
		all.add(one)
	}
	return all
}

func (s *Spec) add(more Spec) {
	s.Allow = append(s.Allow, more.Allow...)
	s.Mounts = append(s.Mounts, more.Mounts...)
	s.GPUs = append(s.GPUs, more.GPUs...)
	s.Accounts.Promote = append(s.Accounts.Promote, more.Accounts.Promote...)
	s.Accounts.Users = append(s.Accounts.Users, more.Accounts.Users...)
	s.Accounts.Groups = append(s.Accounts.Groups, more.Accounts.Groups...)
	s.Accounts.Memberships = append(s.Accounts.Memberships, more.Accounts.Memberships...)
	s.Image.Directories = append(s.Image.Directories, more.Image.Directories...)
	s.Image.Links = append(s.Image.Links, more.Image.Links...)
	s.Image.Users = append(s.Image.Users, more.Image.Users...)
	s.Image.Groups = append(s.Image.Groups, more.Image.Groups...)
}

// Misspelt returns the key of ours that an unknown top-level key was meant to be.
func Misspelt(key string) (string, bool) {
	if slices.Contains([]string{"mounts", "binds"}, key) {
		return "bind_mounts", true
	}
	return suggest.Nearest(key, Keys())
}

func includeValue() reader[[]Located[string]] {
	return oneOrMore(located(scalar("a file name", typed(jsonschema.String), func(text string) (string, *mistake) {
		if text == "" {
			return "", &mistake{"is empty", "name a file, relative to this one"}
		}
		return text, nil
	})))
}

// Includes returns the files that a file includes.
func Includes(root *yamldoc.Node, vars *Vars, findings *finding.List) []Located[string] {
	node := root.Get(IncludeKey)
	if node.IsNull() {
		return nil
	}
	if includes, ok := includeValue().read(&decoder{vars, findings}, IncludeKey, node); ok {
		return includes
	}
	return nil
}

// Schema describes our top-level keys.
func Schema() map[string]jsonschema.Schema {
	properties := objectSchema(sections()).Properties
	include := includeValue().schema()
	include.Description = "other specs that are part of this one, relative to this file"
	properties[IncludeKey] = include
	properties[VarsKey] = jsonschema.Schema{
		Description: "values for ${name} in the keys that fcos-prep adds; Butane's sections are left alone",
		Type:        []jsonschema.Type{jsonschema.Object, jsonschema.Null},
		Values:      new(jsonschema.Of(jsonschema.String, jsonschema.Number, jsonschema.Boolean)),
	}
	return properties
}
