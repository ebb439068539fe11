package verify

import "github.com/fcos-prep/fcos-prep/internal/host/inspect"

func (r *report) kernelArgument(argument inspect.KernelArgument) {
	s := r.about("kernel argument "+argument.Word, argument.At).excusedBy(argument.Excuse)
	words := map[bool]string{true: "present", false: "absent"}
	expected := words[argument.Present.Wanted]
	if argument.Err != nil {
		s.failed(aspectArgument, expected, argument.Err)
		return
	}
	s.holds(!argument.Present.Differs(), aspectArgument, expected, words[argument.Present.Found])
}
