package pipeline

import (
	"maps"

	"github.com/fcos-prep/fcos-prep/internal/butane"
	"github.com/fcos-prep/fcos-prep/internal/distro"
	"github.com/fcos-prep/fcos-prep/internal/jsonschema"
	"github.com/fcos-prep/fcos-prep/internal/spec"
)

// Schema describes a whole spec: Butane's keys and ours.
func Schema() (jsonschema.Schema, error) {
	schema, err := butane.Schema()
	if err != nil {
		return schema, err
	}
	schema.Dialect, schema.Title = "http://json-schema.org/draft-07/schema#", "fcos-prep spec"
	maps.Copy(schema.Properties, spec.Schema())
	schema.Properties["variant"] = jsonschema.Schema{Description: "the target system; by default fcos", Enum: distro.VariantNames()}
	schema.Properties["version"] = jsonschema.Schema{
		Description: "the version of Butane's variant; by default 1.5.0 for fcos and 1.1.0 for flatcar",
		Type:        []jsonschema.Type{jsonschema.String},
	}
	return schema, nil
}
