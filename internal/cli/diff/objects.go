package diff

import (
	"slices"
	"strings"

	"github.com/fcos-prep/fcos-prep/internal/config/coreos"
	"github.com/fcos-prep/fcos-prep/internal/config/secret"
	"github.com/fcos-prep/fcos-prep/internal/finding"
	"github.com/fcos-prep/fcos-prep/internal/pipeline"
	"github.com/fcos-prep/fcos-prep/internal/syntax/yamldoc"
)

// side is one of the two configs.
type side struct {
	*pipeline.Result
	// machineConfigs and others are the Kubernetes objects of its output, if it has any.
	machineConfigs, others []*yamldoc.Node
}

// sideOf sorts the objects of a config's output. A list stands for its members. A Template stands for its members
// too, and what remains of it is an object of its own.
func sideOf(config *pipeline.Result) side {
	s := side{Result: config}
	if !config.IsMachineConfig() {
		return s
	}
	doc := yamldoc.Parse("", config.Output, new(finding.List))
	s.machineConfigs = coreos.MachineConfigs(doc)
	for _, object := range append([]*yamldoc.Node{doc.Root}, doc.Further...) {
		switch kind := object.Get("kind").Text(); {
		case kind == "Template":
			s.others = append(s.others, object.With("objects", nil))
			fallthrough
		case strings.HasSuffix(kind, "List"):
			s.others = append(s.others, object.Near("items", "objects").Elements()...)
		default:
			s.others = append(s.others, object)
		}
	}
	s.others = slices.DeleteFunc(s.others, func(object *yamldoc.Node) bool {
		return object.Kind != yamldoc.Map || object.Get("kind").Text() == "MachineConfig"
	})
	return s
}

// side describes one config in the way that lets it be compared with the other.
func (d *describer) side(own, other side) error {
	for _, object := range own.others {
		d.object(object)
	}
	if own.isComparedAsBare(other) {
		for _, object := range own.machineConfigs {
			d.settingsOf(object, scope{})
		}
		return d.config(own.Ignition, scope{})
	}
	// If each side is a single MachineConfig, a new name is a change to that object, and not another object.
	isSingle := len(own.machineConfigs) == 1 && len(other.machineConfigs) == 1
	return d.machineConfigs(own.machineConfigs, isSingle)
}

// object describes a Kubernetes object that is no MachineConfig.
func (d *describer) object(object *yamldoc.Node) {
	name := "object " + object.Get("kind").Text() + " " + object.Get("metadata", "name").Text()
	for _, pair := range sortedPairs(object) {
		key := pair.Key.Value
		at := scope{item: name, isSecret: secret.IsKubernetesSecretData(object, key)}
		if !at.isSecret || pair.Value.Kind != yamldoc.Map {
			d.value(at, key, pair.Value)
			continue
		}
		// Given the whole map, value would take keys such as name and source for Ignition's, and show them.
		for _, entry := range sortedPairs(pair.Value) {
			d.value(at, key+"."+entry.Key.Value, entry.Value)
		}
	}
}

// isComparedAsBare reports whether the side is described as one Ignition config, without metadata. That holds for a
// bare Ignition config, and for the MachineConfigs of one pool when the other side is a bare config.
func (s side) isComparedAsBare(other side) bool {
	if !s.IsMachineConfig() {
		return true
	}
	return !other.IsMachineConfig() && len(coreos.Pools(s.machineConfigs)) == 1
}

// machineConfigs describes each MachineConfig on its own. Merged, they would not show which pool gets an item.
func (d *describer) machineConfigs(objects []*yamldoc.Node, isSingle bool) error {
	for _, object := range objects {
		var at scope
		if !isSingle {
			at.suffix = " of " + object.Get("metadata", "name").Text()
		}
		// Two objects may have the same name.
		for d.items[at.named("MachineConfig").item] != nil {
			at.suffix += ", again"
		}
		for _, pair := range sortedPairs(object.With("spec", nil)) {
			d.value(at.named("MachineConfig"), pair.Key.Value, pair.Value)
		}
		d.settingsOf(object, at)
		alone, err := coreos.ReadPool([]*yamldoc.Node{object}, new(finding.List))
		if alone != nil {
			err = d.config(alone.Ignition, at)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// settingsOf describes what a MachineConfig gives the node beside its Ignition config, such as kernel arguments.
func (d *describer) settingsOf(machineConfig *yamldoc.Node, at scope) {
	for _, pair := range sortedPairs(machineConfig.Get("spec")) {
		if pair.Key.Value != "config" {
			d.value(at.named("MachineConfig"), "spec."+pair.Key.Value, pair.Value)
		}
	}
}
