package pipeline

import (
	"maps"

	"github.com/fcos-prep/fcos-prep/internal/config/coreos"
	"github.com/fcos-prep/fcos-prep/internal/model/distro"
	"github.com/fcos-prep/fcos-prep/internal/syntax/jsonschema"
)

// Schema describes a whole spec: Butane's keys and ours.
func Schema() (jsonschema.Schema, error) {
	schema, err := coreos.Schema()
	if err != nil {
		return schema, err
	}
	schema.Dialect, schema.Title = "http://json-schema.org/draft-07/schema#", "fcos-prep spec"
	maps.Copy(schema.Properties, Format().Schema())
	schema.Properties["variant"] = jsonschema.Schema{
		Description: "the target system; by default fcos", Enum: distro.VariantNames(),
	}
	schema.Properties["version"] = jsonschema.Schema{
		Description: "the version of Butane's variant; by default 1.5.0 for fcos and 1.1.0 for flatcar",
		Type:        []jsonschema.Type{jsonschema.String},
	}
	return schema, nil
}
