package host

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"

	"github.com/fcos-prep/fcos-prep/internal/emit"
	"github.com/fcos-prep/fcos-prep/internal/input/spec"
	"github.com/fcos-prep/fcos-prep/internal/plan"
	"github.com/fcos-prep/fcos-prep/pkg/users"
)

// grant is what a container gets by a CDI name.
type grant struct {
	nodes  []string
	groups []users.ID
}

func (g grant) String() string {
	if len(g.nodes) == 0 {
		return "no file, as no card matches"
	}
	return fmt.Sprintf("%s with the groups %v",
		strings.Join(slices.Compact(slices.Sorted(slices.Values(g.nodes))), " "),
		slices.Compact(slices.Sorted(slices.Values(g.groups))))
}

func wantedGrant(node Observer, named *plan.CDIDevice, devices []device) (wanted grant) {
	add := func(path string) {
		if info, err := node.Stat(path); err == nil {
			if wanted.nodes = append(wanted.nodes, path); info.GID != 0 {
				wanted.groups = append(wanted.groups, info.GID)
			}
		}
	}
	for _, found := range devices {
		for _, cards := range named.Cards {
			belongs := found.class == plan.Render || found.class == plan.Accel ||
				found.class == plan.Card && cards.WithCardNode
			if !belongs || !plan.Covers(cards.Selector, found.card) {
				continue
			}
			if add(found.path); found.card.Vendor == spec.AMD {
				add(string(plan.KFD))
			}
		}
	}
	return wanted
}

func readGrant(node Observer, file string) (found grant, err error) {
	text, err := node.ReadFile(file)
	if errors.Is(err, fs.ErrNotExist) {
		return found, nil
	}
	var written struct {
		Devices []struct {
			ContainerEdits struct {
				DeviceNodes    []struct{ Path string }
				AdditionalGIDs []users.ID
			}
		}
	}
	if err == nil {
		err = json.Unmarshal([]byte(text), &written)
	}
	for _, described := range written.Devices {
		for _, deviceNode := range described.ContainerEdits.DeviceNodes {
			found.nodes = append(found.nodes, deviceNode.Path)
		}
		found.groups = append(found.groups, described.ContainerEdits.AdditionalGIDs...)
	}
	return found, err
}

func (v *verifier) cdi(gpus plan.GPUs, devices []device) {
	if len(gpus.CDI) == 0 {
		return
	}
	others := v.node.Glob(v.tag.CDIFile("*"))
	for _, named := range gpus.CDI {
		file, s := v.tag.CDIFile(named.Name), v.about(string(named.Name), named.At)
		if named.File != "" {
			file = named.File
		}
		others = slices.DeleteFunc(others, func(other string) bool { return other == file })
		wanted := wantedGrant(v.node, named, devices)
		switch found, err := readGrant(v.node, file); {
		case err != nil:
			s.failed(aspectCDI, wanted.String(), err)
		case len(found.nodes) == 0 && len(wanted.nodes) > 0:
			s.add(Differs, aspectCDI, wanted.String(), "there is no "+file)
		default:
			s.equal(aspectCDI, wanted.String(), found.String())
		}
	}
	for _, file := range others {
		v.about(file, gpus.CDI[0].At).
			add(Differs, aspectCDI, "no such file", "a CDI name that the config does not have")
	}
}

// repairCDI runs the script, and not its service, whose restart would stop all that requires the target.
func repairCDI(node Observer, wanted Wanted) []action {
	v := verifier{Wanted: wanted, node: node}
	v.cdi(wanted.Plan.GPUs, findDevices(node))
	var actions []action
	if AnyDiffers(v.checks) {
		actions = append(actions, attempt("write the CDI files", run("bash", wanted.tag.CDIScript())))
	}
	if wanted.Plan.GPUs.TargetAt != nil && !node.IsActive(plan.GPUTarget) {
		actions = append(actions, attempt("start "+string(plan.GPUTarget), systemctl("start", plan.GPUTarget)))
	}
	return actions
}

// cdiFilesOf returns what a generated file has written, if it is the script for CDI.
func cdiFilesOf(node Observer, have file) []string {
	if tag := emit.TagOf(have.path); have.path == tag.CDIScript() {
		return node.Glob(tag.CDIFile("*"))
	}
	return nil
}
