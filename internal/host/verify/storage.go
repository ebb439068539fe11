package verify

import (
	"cmp"

	"github.com/fcos-prep/fcos-prep/internal/host/inspect"
)

func (r *report) blockDevice(device inspect.BlockDevice) {
	r.about(string(device.Kind)+" "+device.Name, device.At).
		holds(device.Exists, aspectExists, "a device "+device.Path, "none")
}

func (r *report) filesystem(filesystem inspect.Filesystem) {
	wanted := filesystem.Wanted
	s := r.about("filesystem "+wanted.Device, wanted.At).excusedBy(filesystem.Excuse)
	switch {
	case !filesystem.DeviceExists:
		s.add(Differs, aspectExists, "a device", "none")
	case filesystem.Err != nil:
		s.failed(aspectFilesystem, wanted.Type, filesystem.Err)
	default:
		s.holds(!filesystem.Type.Differs(), aspectFilesystem, wanted.Type, cmp.Or(filesystem.Type.Found, "none"))
		addValue(s, aspectFilesystem, "label ", filesystem.Label)
	}
}
