package inspect

// HandWritten is Butane's sections as the node has them.
//
// What was found never includes the contents of a file, a password hash or a key: only whether they match.
type HandWritten struct {
	Entries         []Entry
	UnitFiles       []UnitFile
	Units           []Unit
	Groups          []PasswdGroup
	Users           []PasswdUser
	BlockDevices    []BlockDevice
	Filesystems     []Filesystem
	Mounts          []HandWrittenMount
	KernelArguments []KernelArgument
}

func (in *Inspector) handWritten(table *MountTable) HandWritten {
	return HandWritten{
		Entries:         in.entries(),
		UnitFiles:       in.unitFiles(),
		Units:           in.units(),
		Groups:          in.passwdGroups(),
		Users:           in.passwdUsers(),
		BlockDevices:    in.blockDevices(),
		Filesystems:     in.filesystems(),
		Mounts:          in.handWrittenMounts(table),
		KernelArguments: in.kernelArguments(),
	}
}
