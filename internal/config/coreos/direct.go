package coreos

import (
	"reflect"
	"strconv"
	"strings"
	"unicode/utf8"

	omitting "github.com/clarketm/json"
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
type translator func(common.TranslateOptions) ([]byte, report.Report, error)

// direct hands a tree to Butane as its own types. From text, Butane would parse it three more times, which is most
// of its work. It returns nil for a tree that only Butane's own reading can judge, such as one with an unknown key.
func direct(tree *yamldoc.Node) translator {
	switch tree.Get("variant").Text() + " " + tree.Get("version").Text() {
	case "fcos 1.0.0":
		return filled(tree, fcos0.Config.ToIgn3_0)
	case "fcos 1.1.0":
		return filled(tree, fcos1.Config.ToIgn3_1)
	case "fcos 1.2.0":
		return filled(tree, fcos2.Config.ToIgn3_2)
	case "fcos 1.3.0":
		return filled(tree, fcos3.Config.ToIgn3_2)
	case "fcos 1.4.0":
		return filled(tree, fcos4.Config.ToIgn3_3)
	case "fcos 1.5.0":
		return filled(tree, fcos5.Config.ToIgn3_4)
	case "fcos 1.6.0":
		return filled(tree, fcos6.Config.ToIgn3_5)
	case "fcos 1.7.0":
		return filled(tree, fcos7.Config.ToIgn3_6)
	case "flatcar 1.0.0":
		return filled(tree, flatcar0.Config.ToIgn3_3)
	case "flatcar 1.1.0":
		return filled(tree, flatcar1.Config.ToIgn3_4)
	}
	return nil
}

func filled[B, I any](tree *yamldoc.Node,
	translate func(B, common.TranslateOptions) (I, report.Report, error)) translator {
	var config B
	if !fill(reflect.ValueOf(&config).Elem(), tree) {
		return nil
	}
	return func(options common.TranslateOptions) ([]byte, report.Report, error) {
		translated, problems, err := translate(config, options)
		if err != nil {
			return nil, problems, err
		}
		// Butane writes its JSON with this library, which leaves out empty structs.
		text, err := omitting.Marshal(translated)
		return text, problems, err
	}
}

// fill takes only values that are plainly of their key's type.
func fill(into reflect.Value, node *yamldoc.Node) bool {
	switch kind := into.Kind(); {
	case kind == reflect.Pointer:
		into.Set(reflect.New(into.Type().Elem()))
		return fill(into.Elem(), node)
	case kind == reflect.Struct && node.Kind == yamldoc.Map:
		for _, pair := range node.Pairs {
			if field := fieldFor(into, pair.Key.Value); !field.IsValid() || !fill(field, pair.Value) {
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
	case kind == reflect.String && node.Tag == yamldoc.String && utf8.ValidString(node.Value):
		into.SetString(node.Value)
	case kind == reflect.Bool && node.Tag == yamldoc.Bool && (node.Value == "true" || node.Value == "false"):
		into.SetBool(node.Value == "true")
	case kind == reflect.Int && node.Tag == yamldoc.Int:
		number, err := strconv.ParseInt(node.Value, 0, 32)
		into.SetInt(number)
		return err == nil
	default:
		return false
	}
	return true
}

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
