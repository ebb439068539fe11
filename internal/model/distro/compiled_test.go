package distro

import (
	"fmt"
	"go/format"
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/fcos-prep/fcos-prep/internal/dev/golden"
)

const compiledHead = `// Code generated from facts/*.json by "UPDATE=1 go test". DO NOT EDIT.

package distro

import (
	"github.com/fcos-prep/fcos-prep/internal/syntax/systemd"
	"github.com/fcos-prep/fcos-prep/internal/syntax/tmpfiles"
	"github.com/fcos-prep/fcos-prep/pkg/users"
)
`

func TestCompiledFactsAreThoseOfTheFiles(t *testing.T) {
	source := compiledHead
	for _, system := range []struct {
		name     string
		compiled *System
	}{{"FCOS", FCOS()}, {"Flatcar", Flatcar()}, {"RHCOS", RHCOS()}} {
		text, err := os.ReadFile("facts/" + strings.ToLower(system.name) + ".json")
		if err != nil {
			t.Fatal(err)
		}
		facts, err := Parse(text)
		if err != nil {
			t.Fatalf("%s %v", system.name, err)
		}
		source += fmt.Sprintf("\nfunc compiled%s() *System {\nreturn &%s\n}\n", system.name,
			literal(reflect.ValueOf(*facts), true))
		if diff := cmp.Diff(facts, system.compiled); diff != "" && os.Getenv("UPDATE") == "" {
			t.Errorf("%s (-file +compiled):\n%s", system.name, diff)
		}
	}
	formatted, err := format.Source([]byte(source))
	if err != nil {
		t.Fatal(err)
	}
	golden.Check(t, "compiled.go", string(formatted))
}

// literal writes a value as Go. The items of a list or map need no type.
func literal(value reflect.Value, withType bool) string {
	typeName := strings.ReplaceAll(value.Type().String(), "distro.", "")
	var parts []string
	switch value.Kind() {
	case reflect.Pointer:
		if value.IsNil() {
			return "nil"
		}
		if value.Elem().Kind() == reflect.Struct {
			return "&" + literal(value.Elem(), true)
		}
		return fmt.Sprintf("new(%s(%s))", typeName[1:], literal(value.Elem(), false))
	case reflect.Struct:
		for field, part := range value.Fields() {
			if !part.IsZero() {
				parts = append(parts, field.Name+": "+literal(part, true))
			}
		}
	case reflect.Slice:
		for _, item := range value.Seq2() {
			parts = append(parts, literal(item, false))
		}
	case reflect.Map:
		for key, item := range value.Seq2() {
			parts = append(parts, literal(key, false)+": "+literal(item, false))
		}
		slices.Sort(parts)
	case reflect.String:
		return fmt.Sprintf("%q", value.String())
	case reflect.Bool:
		return fmt.Sprint(value.Bool())
	default:
		return fmt.Sprintf("%d", value.Interface())
	}
	if !withType {
		typeName = ""
	}
	if line := strings.Join(parts, ", "); len(line) < 400 && !strings.Contains(line, "\n") {
		return typeName + "{" + line + "}"
	}
	return typeName + "{\n" + strings.Join(parts, ",\n") + ",\n}"
}
