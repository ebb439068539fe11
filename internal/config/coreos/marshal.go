package coreos

import (
	"encoding/json"
	"maps"
	"reflect"
	"slices"
	"strings"

	omitting "github.com/clarketm/json"
)

// marshalFields returns the JSON of each field of an Ignition config, or of one of its sections, by the field's key.
// Empty fields are left out. It uses Butane's own JSON library, and so gives Butane's bytes.
//
// That library first analyses every type that a struct can reach, which takes longer than writing a small config.
// Field by field, it analyses only the types that are in use.
func marshalFields(config any) (map[string]json.RawMessage, error) {
	fields := map[string]json.RawMessage{}
	for key, value := range fieldsInUse(config) {
		text, err := omitting.Marshal(value)
		if err != nil {
			return nil, err
		}
		if isEmpty := string(text) == "{}" || string(text) == "[]"; !isEmpty {
			fields[key] = text
		}
	}
	return fields, nil
}

// fieldsInUse returns the fields of a struct that do not have their zero value, by their JSON keys.
func fieldsInUse(config any) map[string]any {
	inUse := map[string]any{}
	for field, value := range reflect.ValueOf(config).Fields() {
		if !value.IsZero() {
			key, _, _ := strings.Cut(field.Tag.Get("json"), ",")
			inUse[key] = value.Interface()
		}
	}
	return inUse
}

// objectOf puts finished JSON values into an object, sorted by their keys. The keys are plain words.
// Ignition's types have their fields in alphabetical order, so that is Butane's order too.
func objectOf(values map[string]json.RawMessage) []byte {
	pieces := [][]byte{[]byte("{")}
	separator := ""
	for _, key := range slices.Sorted(maps.Keys(values)) {
		pieces = append(pieces, []byte(separator+`"`+key+`":`), values[key])
		separator = ","
	}
	return slices.Concat(append(pieces, []byte("}"))...)
}
