package diff

import (
	"errors"

	"github.com/fcos-prep/fcos-prep/internal/config/coreos"
	"github.com/fcos-prep/fcos-prep/internal/finding"
	"github.com/fcos-prep/fcos-prep/internal/pipeline"
	"github.com/fcos-prep/fcos-prep/internal/syntax/yamldoc"
)

func objectsOf(config *pipeline.Result) []*yamldoc.Node {
	return coreos.MachineConfigs(yamldoc.Parse("", config.Output, new(finding.List)))
}

// describeObjects keeps the MachineConfigs of a file apart: merged, they would not show which pool gets an item.
func describeObjects(objects []*yamldoc.Node, unnamed bool, hidden secrets) (map[string]string, error) {
	d := describer{hidden: hidden}
	for _, object := range objects {
		if !unnamed {
			d.within = " of " + object.Get("metadata", "name").Text()
		}
		for _, pair := range sorted(object.With("spec", nil)) {
			d.write("MachineConfig", pair.Key.Value, pair.Value)
		}
		for _, pair := range sorted(object.Get("spec")) {
			if pair.Key.Value != "config" {
				d.write("MachineConfig", "spec."+pair.Key.Value, pair.Value)
			}
		}
		alone, err := coreos.ReadPool([]*yamldoc.Node{object}, new(finding.List))
		if d.err = errors.Join(d.err, err); alone != nil {
			d.config(yamldoc.ParseJSON(alone.Ignition))
		}
	}
	return d.finish()
}
