package verify

import (
	"github.com/fcos-prep/fcos-prep/internal/host/inspect"
)

// path records nothing for a path that only has to exist, and does.
func (r *report) path(path inspect.Path) {
	s := r.about(path.Step.Path, path.At)
	if path.Err != nil {
		s.failed(aspectExists, "a "+string(path.Step.Kind), path.Err)
	}
	s.ownership(path.Ownership)
}

func (s subject) ownership(ownership *inspect.Ownership) {
	if ownership == nil {
		return
	}
	wanted, found := ownership.Describe()
	if ownership.Err != nil {
		s.failed(aspectOwnership, wanted, ownership.Err)
		return
	}
	s.holds(!ownership.Differs(), aspectOwnership, wanted, found)
}

func (s subject) label(label *inspect.Label) {
	if label.SELinuxOff {
		s.add(Unchecked, aspectLabel, label.Type.Wanted, "SELinux is off")
		return
	}
	addValue(s.excusedBy(label.Excuse), aspectLabel, "", &label.Type)
}
