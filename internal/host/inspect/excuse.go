package inspect

// Excuse is why a healthy node may differ from its config. The zero value is no excuse.
type Excuse uint8

const (
	// ChangedByOwnCommand says that a unit or script of the config may change the item.
	ChangedByOwnCommand Excuse = iota + 1
	// OwnerAdjusted says that the config's commands or tmpfiles.d may change the owner or mode.
	OwnerAdjusted
	// VolatilePath is for a path on a filesystem that does not outlast the boot, such as /run.
	VolatilePath
	// CoveredByConfigsMount says that a mount of the config hides what Ignition wrote.
	CoveredByConfigsMount
	// RewrittenBySystem is for a file such as /etc/resolv.conf.
	RewrittenBySystem
	// NoLabelSupport is for a filesystem that stores no SELinux labels.
	NoLabelSupport
	// RenamedByFormatting is for a device that was named by the label or UUID of a filesystem that Ignition wiped.
	RenamedByFormatting
	// MountedOnDemand is for a mount that has an automount unit.
	MountedOnDemand
	// OptionalMount is for a mount that the boot does not wait for.
	OptionalMount
	// CoveredByOtherMount is for a mount that is there, below a later one.
	CoveredByOtherMount
)

// excuseIf returns the excuse if it applies. Where several may apply, cmp.Or takes the first.
func excuseIf(applies bool, excuse Excuse) Excuse {
	if applies {
		return excuse
	}
	return 0
}
