package inspect

import (
	"io/fs"
	"slices"

	"github.com/fcos-prep/fcos-prep/internal/model/machine"
	"github.com/fcos-prep/fcos-prep/internal/plan"
	"github.com/fcos-prep/fcos-prep/internal/syntax/subid"
)

// SubordinateIDs is what a rootless user has in /etc/subuid or in /etc/subgid.
type SubordinateIDs struct {
	User *plan.Rootless
	File string
	// Count is the total of the user's ranges.
	Count uint64
	// OverlapsWith is another user whose range overlaps one of this user's, or "".
	OverlapsWith string
}

// TooFew reports whether the user has fewer ids than the plan gives.
func (s SubordinateIDs) TooFew() bool { return s.Count < plan.SubordinateIDs }

func (in *Inspector) subordinateIDs(user *plan.Rootless, file string) SubordinateIDs {
	_, uid, known := in.LookUp(machine.Passwd, user.Name)
	isOwn := func(r subid.Range) bool { return r.User == user.Name || (known && r.User == uid.String()) }
	text, _ := in.node.ReadFile(file) // Without the file, nobody has any ids.
	ranges := subid.Parse(text)

	found := SubordinateIDs{User: user, File: file}
	for _, own := range ranges {
		if !isOwn(own) {
			continue
		}
		found.Count += own.Count
		isRival := func(other subid.Range) bool { return !isOwn(other) && own.Overlaps(other) }
		if i := slices.IndexFunc(ranges, isRival); i >= 0 {
			found.OverlapsWith = ranges[i].User
		}
	}
	return found
}

// RootlessSteps returns the steps that hand a rootless user the home, and what the node has in it.
// Links are left out. So are missing paths, which Butane's sections have to make.
func (in *Inspector) RootlessSteps(user *plan.Rootless) []plan.Step {
	return slices.DeleteFunc(user.Steps(), func(step plan.Step) bool {
		info, err := in.node.Lstat(step.Path)
		isMissing := err != nil && !NeedsRoot(err)
		isHome := step.Private
		return !isHome && (isMissing || info.Type == fs.ModeSymlink)
	})
}
