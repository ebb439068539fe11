// Package devices checks who may open device files, through udev rules, gpus and CDI, and what a config does to
// SELinux.
package devices

import (
	"slices"

	"github.com/fcos-prep/fcos-prep/internal/lint/check"
)

// Family returns the checks that the manual lists under "Devices and SELinux".
func Family() check.Family {
	return check.Family{
		Title:  "Devices and SELinux",
		Checks: slices.Concat(udevChecks, gpuChecks, cdiChecks, selinuxChecks),
	}
}
