// Package jsonschema is the part of JSON Schema draft 7 that describes a spec.
package jsonschema

import "encoding/json"

// Type is a JSON type.
type Type string

// The types.
const (
	Array   Type = "array"
	Boolean Type = "boolean"
	Integer Type = "integer"
	Null    Type = "null"
	Number  Type = "number"
	Object  Type = "object"
	String  Type = "string"
)

// Schema describes a value.
type Schema struct {
	Dialect     string            `json:"$schema,omitempty"`
	Title       string            `json:"title,omitempty"`
	Description string            `json:"description,omitempty"`
	Type        []Type            `json:"type,omitempty"`
	Enum        []string          `json:"enum,omitempty"`
	Pattern     string            `json:"pattern,omitempty"`
	AnyOf       []Schema          `json:"anyOf,omitempty"`
	Items       *Schema           `json:"items,omitempty"`
	Properties  map[string]Schema `json:"properties,omitempty"`
	Required    []string          `json:"required,omitempty"`
	// Values describes the values of a map whose keys are free. Any other object takes only its Properties.
	Values *Schema `json:"-"`
}

// Of returns the schema of any value of the types.
func Of(types ...Type) Schema { return Schema{Type: types} }

// ListOf returns the schema of a list, which may be left empty.
func ListOf(item Schema) Schema { return Schema{Type: []Type{Array, Null}, Items: &item} }

// MapOf returns the schema of a map whose keys are free, which may be left empty.
func MapOf(value Schema) Schema { return Schema{Type: []Type{Object, Null}, Values: &value} }

// MarshalJSON writes the schema.
func (s Schema) MarshalJSON() ([]byte, error) {
	type fields Schema
	if s.Properties != nil {
		return json.Marshal(struct {
			fields
			Others bool `json:"additionalProperties"`
		}{fields(s), false})
	}
	return json.Marshal(struct {
		fields
		Others *Schema `json:"additionalProperties,omitempty"`
	}{fields(s), s.Values})
}
