// Package lint finds what would fail at boot in a finished config, in
// hand-written and generated parts alike. Where it cannot know, it warns or
// stays silent: a false refusal is worse than a miss.
package lint

import (
	"github.com/fcos-prep/fcos-prep/internal/finding"
	"github.com/fcos-prep/fcos-prep/internal/model/distro"
	"github.com/fcos-prep/fcos-prep/internal/model/machine"
	"github.com/fcos-prep/fcos-prep/internal/model/ordering"
	"github.com/fcos-prep/fcos-prep/internal/syntax/paths"
)

type checker struct {
	*machine.Machine
	findings *finding.List
	boot     *ordering.Boot
	// mounts holds the mount units by their resolved mountpoints, and filesystems the places that Ignition mounts.
	mounts      map[string]*machine.Mount
	filesystems map[string]bool
	// unknownOwners have been reported, so that a tree of files gives one finding.
	unknownOwners map[string]bool
}

// Check reports the faults of a machine's config.
func Check(m *machine.Machine, findings *finding.List) {
	c := checker{
		Machine: m, findings: findings, boot: ordering.New(m),
		mounts: map[string]*machine.Mount{}, filesystems: map[string]bool{}, unknownOwners: map[string]bool{},
	}
	for _, mount := range m.Mounts() {
		if mount.Where != "" {
			c.mounts[m.Resolve(mount.Where)] = mount
		}
	}
	for _, filesystem := range m.Config.Filesystems {
		c.filesystems[m.Resolve(filesystem.Path)] = true
	}
	c.checkPaths()
	c.checkUnits()
	c.checkMounts()
	c.checkCycles()
	c.checkUdev()
	c.checkAccounts()
	c.checkAccountFiles()
}

// accessForIgnition returns what Ignition can do at a resolved path. Below a
// filesystem that it mounts, or a directory of a derived image, we take it to be writable.
func (c *checker) accessForIgnition(place string) distro.Access {
	if _, mounted := paths.Closest(c.filesystems, place); mounted || c.InImage(place) && !paths.Within(place, "/usr") {
		return distro.Writable
	}
	return c.System.Access(place)
}
