package inspect

import (
	"cmp"
	"encoding/json"
	"errors"
	"io/fs"
	"slices"

	"github.com/fcos-prep/fcos-prep/internal/input/spec"
	"github.com/fcos-prep/fcos-prep/internal/plan"
	"github.com/fcos-prep/fcos-prep/pkg/users"
)

// CDI is the files of the Container Device Interface, by which a container gets a GPU by name.
type CDI struct {
	Names []CDIName
	// StaleFiles describe names that the config does not have. They are looked for only if it has some name.
	StaleFiles []string
}

// Differs reports whether any file has to be written or removed.
func (c CDI) Differs() bool {
	return len(c.StaleFiles) > 0 || slices.ContainsFunc(c.Names, CDIName.Differs)
}

// CDIName is one name, and the file that describes it.
type CDIName struct {
	Planned *plan.CDIDevice
	File    string
	// Wanted is empty if no card matches, and Found if there is no file.
	Wanted, Found Grant
	Err           error
}

// Differs reports whether the name gives a container other device files or groups than it should.
func (n CDIName) Differs() bool {
	switch {
	case n.Err != nil:
		return isDifference(n.Err)
	case n.Wanted.IsEmpty():
		return !n.Found.IsEmpty()
	}
	return !slices.Equal(n.Wanted.DeviceFiles, n.Found.DeviceFiles) || !slices.Equal(n.Wanted.Groups, n.Found.Groups)
}

// Grant is what a container gets by a CDI name. Both lists are sorted, and have no repeats.
type Grant struct {
	DeviceFiles []string
	Groups      []users.ID
}

// IsEmpty reports whether a container gets no device file.
func (g Grant) IsEmpty() bool { return len(g.DeviceFiles) == 0 }

func (g Grant) sorted() Grant {
	return Grant{
		DeviceFiles: slices.Compact(slices.Sorted(slices.Values(g.DeviceFiles))),
		Groups:      slices.Compact(slices.Sorted(slices.Values(g.Groups))),
	}
}

// CDI compares the CDI files with what they should say of the node's device files.
func (in *Inspector) CDI(deviceFiles []DeviceFile) CDI {
	planned := in.wanted.Plan.GPUs.CDI
	if len(planned) == 0 {
		return CDI{}
	}
	found := CDI{StaleFiles: in.node.Glob(in.wanted.Tag.CDIFile("*"))}
	for _, device := range planned {
		name := CDIName{
			Planned: device,
			File:    cmp.Or(device.File, in.wanted.Tag.CDIFile(device.Name)),
			Wanted:  in.wantedGrant(device, deviceFiles),
		}
		name.Found, name.Err = in.readGrant(name.File)
		found.Names = append(found.Names, name)
		found.StaleFiles = slices.DeleteFunc(found.StaleFiles, func(file string) bool { return file == name.File })
	}
	return found
}

// wantedGrant returns the render and compute files of the name's cards, and their card files if the spec asks for
// those. An AMD card brings /dev/kfd along. The groups are the ones that own these files, except root's.
func (in *Inspector) wantedGrant(device *plan.CDIDevice, deviceFiles []DeviceFile) Grant {
	var grant Grant
	add := func(path string) {
		info, err := in.node.Stat(path)
		if err != nil {
			return
		}
		grant.DeviceFiles = append(grant.DeviceFiles, path)
		if info.GID != 0 {
			grant.Groups = append(grant.Groups, info.GID)
		}
	}
	for _, file := range deviceFiles {
		for _, cards := range device.Cards {
			isAlwaysGranted := file.Class == plan.Render || file.Class == plan.Accel
			isGranted := isAlwaysGranted || (file.Class == plan.Card && cards.WithCardNode)
			if !isGranted || !plan.Covers(cards.Selector, file.Card) {
				continue
			}
			add(file.Path)
			if file.Card.Vendor == spec.AMD {
				add(string(plan.KFD))
			}
		}
	}
	return grant.sorted()
}

// readGrant returns an empty grant for a missing file.
func (in *Inspector) readGrant(file string) (Grant, error) {
	text, err := in.node.ReadFile(file)
	if errors.Is(err, fs.ErrNotExist) {
		return Grant{}, nil
	}
	if err != nil {
		return Grant{}, err
	}
	var written struct {
		Devices []struct {
			ContainerEdits struct {
				DeviceNodes    []struct{ Path string }
				AdditionalGIDs []users.ID
			}
		}
	}
	if err := json.Unmarshal([]byte(text), &written); err != nil {
		return Grant{}, err
	}
	var grant Grant
	for _, device := range written.Devices {
		for _, deviceNode := range device.ContainerEdits.DeviceNodes {
			grant.DeviceFiles = append(grant.DeviceFiles, deviceNode.Path)
		}
		grant.Groups = append(grant.Groups, device.ContainerEdits.AdditionalGIDs...)
	}
	return grant.sorted(), nil
}
