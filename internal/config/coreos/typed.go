package coreos

import (
	"reflect"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/coreos/butane/config/common"
	fcos0 "github.com/coreos/butane/config/fcos/v1_0"
	fcos1 "github.com/coreos/butane/config/fcos/v1_1"
	fcos2 "github.com/coreos/butane/config/fcos/v1_2"
	fcos3 "github.com/coreos/butane/config/fcos/v1_3"
	fcos4 "github.com/coreos/butane/config/fcos/v1_4"
	fcos5 "github.com/coreos/butane/config/fcos/v1_5"
	fcos6 "github.com/coreos/butane/config/fcos/v1_6"
	fcos7 "github.com/coreos/butane/config/fcos/v1_7"
	flatcar0 "github.com/coreos/butane/config/flatcar/v1_0"
	flatcar1 "github.com/coreos/butane/config/flatcar/v1_1"
	"github.com/coreos/vcontext/report"

	"github.com/fcos-prep/fcos-prep/internal/syntax/yamldoc"
)

// translator runs Butane on a config that it has been given, and returns Butane's output.
type translator func(common.TranslateOptions, *Cache) ([]byte, report.Report, error)

// typedTranslator is a short cut: it hands a tree to Butane as Butane's own Go types. Given text, Butane would parse
// it three more times, which is most of its work.
//
// It returns nil for the other variants and versions, and for a tree that only Butane's own reading can judge, such as
// one with an unknown key.
func typedTranslator(tree *yamldoc.Node) translator {
	switch tree.Get("variant").Text() + " " + tree.Get("version").Text() {
	case "fcos 1.0.0":
		return translatorFor(tree, fcos0.Config.ToIgn3_0)
	case "fcos 1.1.0":
		return translatorFor(tree, fcos1.Config.ToIgn3_1)
	case "fcos 1.2.0":
		return translatorFor(tree, fcos2.Config.ToIgn3_2)
	case "fcos 1.3.0":
		return translatorFor(tree, fcos3.Config.ToIgn3_2)
	case "fcos 1.4.0":
		return translatorFor(tree, fcos4.Config.ToIgn3_3)
	case "fcos 1.5.0":
		return translatorFor(tree, fcos5.Config.ToIgn3_4)
	case "fcos 1.6.0":
		return translatorFor(tree, fcos6.Config.ToIgn3_5)
	case "fcos 1.7.0":
		return translatorFor(tree, fcos7.Config.ToIgn3_6)
	case "flatcar 1.0.0":
		return translatorFor(tree, flatcar0.Config.ToIgn3_3)
	case "flatcar 1.1.0":
		return translatorFor(tree, flatcar1.Config.ToIgn3_4)
	}
	return nil
}

// translatorFor does the work of typedTranslator for one version, whose types are Butane and Ignition.
func translatorFor[Butane, Ignition any](
	tree *yamldoc.Node, translate func(Butane, common.TranslateOptions) (Ignition, report.Report, error),
) translator {
	var config Butane
	fields := reflect.ValueOf(&config).Elem()
	if !fill(fields, tree) {
		return nil
	}
	return func(options common.TranslateOptions, cache *Cache) ([]byte, report.Report, error) {
		// Where the user wrote compression: "", compressAll cannot tell which contents Butane embedded.
		compressesHere := !options.NoResourceAutoCompression &&
			!slices.ContainsFunc(resourcesIn(fields), resource.saysUncompressed)
		if compressesHere {
			// Butane's compression is turned off, so that the cache can do it.
			options.NoResourceAutoCompression = true
		}
		translated, problems, err := translate(config, options)
		if err == nil && compressesHere {
			err = cache.compressAll(&translated)
		}
		if err != nil {
			return nil, problems, err
		}
		fields, err := marshalFields(translated)
		return objectOf(fields), problems, err
	}
}

// fill sets a Go value from a tree. It reports false at an unknown key, and at a value that is not plainly of its
// key's type, such as a number where text is expected.
func fill(into reflect.Value, node *yamldoc.Node) bool {
	switch kind := into.Kind(); {
	case kind == reflect.Pointer:
		into.Set(reflect.New(into.Type().Elem()))
		return fill(into.Elem(), node)
	case kind == reflect.Struct && node.Kind == yamldoc.Map:
		for _, pair := range node.Pairs {
			field := fieldFor(into, pair.Key.Value)
			if !field.IsValid() || !fill(field, pair.Value) {
				return false
			}
		}
	case kind == reflect.Slice && node.Kind == yamldoc.List:
		into.Set(reflect.MakeSlice(into.Type(), len(node.Items), len(node.Items)))
		for i, item := range node.Items {
			if !fill(into.Index(i), item) {
				return false
			}
		}
	case kind == reflect.String && node.Tag == yamldoc.String:
		into.SetString(node.Value)
		return utf8.ValidString(node.Value)
	case kind == reflect.Bool && node.Tag == yamldoc.Bool:
		into.SetBool(node.Value == "true")
		return node.Value == "true" || node.Value == "false"
	case kind == reflect.Int && node.Tag == yamldoc.Int:
		number, err := strconv.ParseInt(node.Value, 0, 32)
		into.SetInt(number)
		return err == nil
	default:
		return false
	}
	return true
}

// fieldFor returns the field of a struct that has a YAML key, or the zero Value.
func fieldFor(config reflect.Value, key string) reflect.Value {
	for i := range config.NumField() {
		name, option, _ := strings.Cut(config.Type().Field(i).Tag.Get("yaml"), ",")
		if option == "inline" {
			if inner := fieldFor(config.Field(i), key); inner.IsValid() {
				return inner
			}
		} else if name == key && name != "" {
			return config.Field(i)
		}
	}
	return reflect.Value{}
}
