package coreos

import (
	"bytes"
	"iter"
	"reflect"
	"strings"
	"unicode/utf8"

	omitting "github.com/clarketm/json"
	"github.com/coreos/ignition/v2/config/v3_6/types"
)

// Before a JSON library writes or reads its first config, it studies all of Ignition's types, which takes as long as
// a small config's checks. These walks visit only what a config has. A test holds them to the libraries' results.

// writtenFields yields the fields of an item that its JSON has.
func writtenFields(item reflect.Value) iter.Seq2[reflect.StructField, reflect.Value] {
	return func(yield func(reflect.StructField, reflect.Value) bool) {
		for field, value := range item.Fields() {
			if (!strings.Contains(string(field.Tag), ",omitempty") || !isEmpty(value)) && !yield(field, value) {
				return
			}
		}
	}
}

func isEmpty(value reflect.Value) bool {
	if value.Kind() != reflect.Struct {
		return value.IsZero() || value.Kind() == reflect.Slice && value.Len() == 0
	}
	for i := range value.NumField() {
		if !isEmpty(value.Field(i)) {
			return false
		}
	}
	return true
}

func isNull(value reflect.Value) bool {
	return (value.Kind() == reflect.Pointer || value.Kind() == reflect.Slice) && value.IsNil()
}

// appendJSON writes a value of any version's types as Butane does.
func appendJSON(text []byte, value reflect.Value) []byte {
	if isNull(value) {
		return append(text, "null"...)
	}
	switch value = reflect.Indirect(value); value.Kind() {
	case reflect.Struct:
		text = appendFields(append(text, '{'), value)
		return append(bytes.TrimSuffix(text, []byte(",")), '}')
	case reflect.Slice:
		text = append(text, '[')
		for i := range value.Len() {
			text = append(appendJSON(text, value.Index(i)), ',')
		}
		return append(bytes.TrimSuffix(text, []byte(",")), ']')
	}
	scalar, _ := omitting.Marshal(value.Interface()) // each text, number and boolean can be
	return append(text, scalar...)
}

func appendFields(text []byte, item reflect.Value) []byte {
	for field, value := range writtenFields(item) {
		if field.Anonymous {
			text = appendFields(text, value)
		} else {
			name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
			text = append(appendJSON(append(text, `"`+name+`":`...), value), ',')
		}
	}
	return text
}

// asLatest gives, for a config of any version's types, what unmarshal gives for its JSON.
func asLatest(config reflect.Value) *types.Config {
	latest := new(types.Config)
	copyByName(reflect.ValueOf(latest).Elem(), config)
	return latest
}

// Between versions, a field has at most gained or lost a pointer.
func copyByName(into, from reflect.Value) {
	if isNull(from) {
		return
	}
	if from = reflect.Indirect(from); into.Kind() == reflect.Pointer {
		into.Set(reflect.New(into.Type().Elem()))
		into = into.Elem()
	}
	switch from.Kind() {
	case reflect.Struct:
		for field, value := range writtenFields(from) {
			copyByName(into.FieldByName(field.Name), value)
		}
	case reflect.Slice:
		into.Set(reflect.MakeSlice(into.Type(), from.Len(), from.Len()))
		for i := range from.Len() {
			copyByName(into.Index(i), from.Index(i))
		}
	case reflect.String:
		if into.SetString(from.String()); !utf8.ValidString(from.String()) {
			into.SetString(string([]rune(from.String()))) // as JSON replaces each stray byte
		}
	default:
		into.Set(from)
	}
}
