package emit

import (
	"reflect"
	"testing"

	"github.com/fcos-prep/fcos-prep/internal/input/spec"
	"github.com/fcos-prep/fcos-prep/internal/model/machine"
	"github.com/fcos-prep/fcos-prep/internal/plan"
	"github.com/fcos-prep/fcos-prep/internal/syntax/paths"
	"github.com/fcos-prep/fcos-prep/pkg/users"
)

type call interface{ command() Command }

func parser[T call](parse func(Command) (T, bool)) func(Command) (call, bool) {
	return func(command Command) (call, bool) { return parse(command) }
}

func TestEachCallIsParsedBackByItsOwnParserAlone(t *testing.T) {
	parsers := []func(Command) (call, bool){
		parser(parsePrepareCall), parser(parseAttachCall), parser(parseLabelCall), parser(parseFlagsCall),
		parser(parseIDMapCall), parser(parseBooleanCall), parser(parseAddGroupCall), parser(parseAddUserCall),
		parser(parseAddMemberCall), parser(parsePromoteCall), parser(parseAddSubordinateIDsCall), parser(parseTakeCall),
	}
	owner := spec.Ownership{User: spec.Name{Value: "app"}, Group: spec.Name{Value: "7"}, Mode: new(spec.Mode(0o2750))}
	for _, written := range []call{
		prepareCall{plan.Step{Path: "/a", Owner: owner}},
		prepareCall{plan.Step{Path: "/a", Kind: paths.File, Create: true}},
		prepareCall{plan.Step{Path: "/a", Kind: paths.Directory, Create: true, Private: true}},
		attachCall{"/a", "/b", "rbind", "ro,exec", "ro", []spec.Option{"rslave", "rshared"}},
		labelCall{plan.LabelsOfMountpoint, "/a", "/b"},
		labelCall{plan.LabelsForContainers, "/a", "/b"},
		flagsCall{"/b", "/a", "ro,exec", ""},
		idMapCall{"/run/map", "data", "1000"},
		booleanCall{"container_use_dri_devices"},
		addGroupCall{"team", nil},
		addUserCall{"app", new(users.ID(800)), "/var/lib/app", "/bin/sh"},
		addMemberCall{"app", "video"},
		promoteCall{machine.Passwd, "nobody"},
		promoteCall{machine.Group, "nobody"},
		addSubordinateIDsCall{"app"},
		takeCall{"example.com/gpu=a", spec.Selector{Vendor: spec.AMD, PCI: "0000:03:00.0"}, true},
	} {
		var parsed []call
		for _, parse := range parsers {
			if found, matches := parse(written.command()); matches {
				parsed = append(parsed, found)
			}
			if _, matches := parse(written.command()[:1]); matches {
				t.Errorf("the first word of %q is taken for a call", written.command())
			}
		}
		if !reflect.DeepEqual(parsed, []call{written}) {
			t.Errorf("%q is parsed as %+v, and not as %+v", written.command(), parsed, written)
		}
	}
}
