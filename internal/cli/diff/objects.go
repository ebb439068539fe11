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
		name := "object " + object.Get("kind").Text() + " " + object.Get("metadata", "name").Text()
		for _, pair := range sorted(object) {
			holdsData := pair.Key.Value == "data" || pair.Key.Value == "stringData"
			isSecret := holdsData && secret.IsKubernetesSecret(object)
			d.value(scope{item: name, isSecret: isSecret}, pair.Key.Value, pair.Value)
		}
	}
	// A bare config has no metadata, so against one only what the node gets is compared.
	if !own.IsMachineConfig() || (!other.IsMachineConfig() && len(coreos.Pools(own.machineConfigs)) == 1) {
		for _, object := range own.machineConfigs {
			d.settingsOf(object, scope{})
		}
		return d.config(own.Ignition, scope{})
	}
	// Where each side is one MachineConfig, a new name is a change of it, and not another object.
	isOnly := len(own.machineConfigs) == 1 && len(other.machineConfigs) == 1
	return d.machineConfigs(own.machineConfigs, isOnly)
}

// machineConfigs keeps those of a file apart: merged, they would not show which pool gets an item.
func (d *describer) machineConfigs(objects []*yamldoc.Node, isOnly bool) error {
	for _, object := range objects {
		var at scope
		if !isOnly {
			at.within = " of " + object.Get("metadata", "name").Text()
		}
		for d.items[at.named("MachineConfig").item] != nil {
			at.within += ", again"
		}
		for _, pair := range sorted(object.With("spec", nil)) {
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
	for _, pair := range sorted(machineConfig.Get("spec")) {
		if pair.Key.Value != "config" {
			d.value(at.named("MachineConfig"), "spec."+pair.Key.Value, pair.Value)
		}
	}
}
