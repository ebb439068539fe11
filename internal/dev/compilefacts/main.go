// Compilefacts writes the facts of each system as Go, so that no run has to parse them.
// go generate runs it in internal/model/distro.
package main

import (
	"fmt"
	"go/format"
	"log"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"

	"github.com/fcos-prep/fcos-prep/internal/model/distro"
)

const head = `// Code generated from facts/*.json by "go generate". DO NOT EDIT.

package distro

import (
	"github.com/fcos-prep/fcos-prep/internal/syntax/systemd"
	"github.com/fcos-prep/fcos-prep/internal/syntax/tmpfiles"
	"github.com/fcos-prep/fcos-prep/pkg/users"
)
`

func main() {
	log.SetFlags(0)
	source, err := compile()
	if err == nil {
		err = os.WriteFile("compiled.go", source, 0o644)
	}
	if err != nil {
		log.Fatal(err)
	}
}

func compile() ([]byte, error) {
	files, err := filepath.Glob("facts/*.json")
	if err != nil {
		return nil, err
	}
	source := head + "\n// compiled returns the facts in facts/NAME.json.\nfunc compiled(name string) *System {\n" +
		"switch name {\n"
	for _, file := range files {
		text, err := os.ReadFile(file)
		if err != nil {
			return nil, err
		}
		facts, err := distro.Parse(text)
		if err != nil {
			return nil, fmt.Errorf("%s %w", file, err)
		}
		name := strings.TrimSuffix(filepath.Base(file), ".json")
		source += fmt.Sprintf("case %q:\nreturn &%s\n", name, literal(reflect.ValueOf(*facts), true))
	}
	return format.Source([]byte(source + "}\nreturn nil\n}\n"))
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
