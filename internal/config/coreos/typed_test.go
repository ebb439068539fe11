package coreos

import (
	"math/rand/v2"
	"reflect"
	"testing"

	omitting "github.com/clarketm/json"
	types0 "github.com/coreos/ignition/v2/config/v3_0/types"
	types1 "github.com/coreos/ignition/v2/config/v3_1/types"
	types2 "github.com/coreos/ignition/v2/config/v3_2/types"
	types3 "github.com/coreos/ignition/v2/config/v3_3/types"
	types4 "github.com/coreos/ignition/v2/config/v3_4/types"
	types5 "github.com/coreos/ignition/v2/config/v3_5/types"
	types6 "github.com/coreos/ignition/v2/config/v3_6/types"
	"github.com/google/go-cmp/cmp"
)

// draw gives each part of a value something, something empty, or nothing.
func draw(random *rand.Rand, into reflect.Value) {
	if random.IntN(4) == 0 {
		return
	}
	switch into.Kind() {
	case reflect.Pointer:
		into.Set(reflect.New(into.Type().Elem()))
		draw(random, into.Elem())
	case reflect.Struct:
		for _, field := range into.Fields() {
			draw(random, field)
		}
	case reflect.Slice:
		length := random.IntN(3)
		into.Set(reflect.MakeSlice(into.Type(), length, length))
		for i := range length {
			draw(random, into.Index(i))
		}
	case reflect.String:
		into.SetString([]string{"a", ",", "<é\u2028\b\"\\>", "\xff\xfe"}[random.IntN(4)])
	case reflect.Bool:
		into.SetBool(true)
	default:
		into.SetInt(random.Int64N(2000) - 1000)
	}
}

func TestWalksGiveWhatTheLibrariesGive(t *testing.T) {
	for _, version := range []reflect.Type{
		reflect.TypeFor[types0.Config](), reflect.TypeFor[types1.Config](), reflect.TypeFor[types2.Config](),
		reflect.TypeFor[types3.Config](), reflect.TypeFor[types4.Config](), reflect.TypeFor[types5.Config](),
		reflect.TypeFor[types6.Config](),
	} {
		for seed := range uint64(300) {
			config := reflect.New(version).Elem()
			draw(rand.New(rand.NewPCG(seed, 0)), config)
			text, err := omitting.Marshal(config.Interface())
			if err != nil {
				t.Fatal(err)
			}
			read, err := unmarshal(text)
			if err != nil {
				t.Fatal(err)
			}
			if diff := cmp.Diff(string(text), string(appendJSON(nil, config))) +
				cmp.Diff(&read, asLatest(config)); diff != "" {
				t.Fatalf("%s, seed %d (-library +walk):\n%s", version.PkgPath(), seed, diff)
			}
		}
	}
}
