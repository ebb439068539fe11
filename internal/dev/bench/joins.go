//go:build linux

package main

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
)

// A file that has a say in what all the others have too. # is its number.
const (
	appending  = "storage: {files: [{path: /etc/one, append: [{inline: begin}, {inline: line-#}]}]}\n"
	overriding = "storage: {files: [{path: /etc/one, contents: {inline: line-#}, append: [{inline: line-#}]}, " +
		"{path: /etc/many/#}]}\npasswd: {users: [{name: core, ssh_authorized_keys: [ssh-ed25519 AAAA key-#]}]}\n" +
		"kernel_arguments: {should_exist: [argument-#]}\n" +
		"bind_mounts: [{source: /var/a, mountpoint: /var/b, required_by: [u#.service]}]\n"
)

// joining are the ways in which many files meet. arguments writes what else a run needs, and returns its arguments.
var joining = []struct {
	what, file string
	arguments  func(count int) ([]string, error)
}{
	{"files that append to one", appending, func(count int) ([]string, error) { return numbered(count), nil }},
	{"files under --override", overriding, func(count int) ([]string, error) {
		return append(numbered(count), "--override"), nil
	}},
	{"files that each include and override the one before", overriding + "override: true\ninclude: [f@.yaml]\n",
		func(count int) ([]string, error) { return numbered(count), nil }},
	{"includes that one file overrides", overriding, func(count int) ([]string, error) {
		return written("top", count, "override: true\n"+lines("include:\n", "  - f#.yaml\n", count)+
			"kernel_arguments: {should_exist: [quiet]}\n"+
			lines("storage:\n  files:\n    - {path: /etc/one, contents: {inline: top}}\n",
				"    - {path: /etc/many/#, mode: 0600}\n", count))
	}},
	{"nodes that share an anchor", "{}\n", func(count int) ([]string, error) {
		arguments, err := written("nodes", count, lines("x-shared: &shared\n", "  v#: a\n", 30)+
			lines("specs: [f0.yaml]\nnodes:\n", "  n#: {vars: {<<: *shared}}\n", count))
		return append([]string{"--node", "n0", "--inventory"}, arguments...), err
	}},
}

func numbered(count int) []string { return strings.Fields(lines("", "f#.yaml ", count)) }

func written(stem string, count int, text string) ([]string, error) {
	name := fmt.Sprintf("%s-%d.yaml", stem, count)
	return []string{name}, os.WriteFile(name, []byte(text), 0o644)
}

func joins() (missed error) {
	if err := os.WriteFile("f-1.yaml", []byte("{}\n"), 0o644); err != nil {
		return err
	}
	for _, kind := range joining {
		for i := range many {
			text := strings.NewReplacer("#", fmt.Sprint(i), "@", fmt.Sprint(i-1)).Replace(kind.file)
			if err := os.WriteFile(fmt.Sprintf("f%d.yaml", i), []byte(text), 0o644); err != nil {
				return err
			}
		}
		onMany, manyErr := kind.arguments(many)
		onFew, fewErr := kind.arguments(few)
		if err := errors.Join(manyErr, fewErr); err != nil {
			return err
		}
		command := []string{"./fcos-prep", "--check"}
		missed = errors.Join(missed, growthBound{15, mostMiB}.check(kind.what,
			slices.Concat(command, onMany), slices.Concat(command, onFew)))
	}
	return missed
}
