package cli

import (
	"slices"

	"github.com/fcos-prep/fcos-prep/internal/cli/report"
	"github.com/fcos-prep/fcos-prep/internal/input/inventory"
	"github.com/fcos-prep/fcos-prep/internal/pipeline"
)

func schemaCommand(in *invocation) error {
	if slices.Equal(in.args, []string{"inventory"}) {
		return output(report.Indented(inventory.Schema()))
	}
	if len(in.args) > 0 {
		return usagef("run schema alone for the schema of a spec, or schema inventory for that of an inventory")
	}
	schema, err := pipeline.Schema()
	if err != nil {
		return err
	}
	return output(report.Indented(schema))
}
