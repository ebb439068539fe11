package inspect

import (
	"io/fs"
	"slices"
	"strconv"
	"strings"

	"github.com/fcos-prep/fcos-prep/internal/model/machine"
	"github.com/fcos-prep/fcos-prep/internal/plan"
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
	isOwn := func(r idRange) bool { return r.user == user.Name || (known && r.user == uid.String()) }
	text, _ := in.node.ReadFile(file) // Without the file, nobody has any ids.
	ranges := parseRanges(text)

	found := SubordinateIDs{User: user, File: file}
	for _, own := range ranges {
		if !isOwn(own) {
			continue
		}
		found.Count += own.count
		isRival := func(other idRange) bool { return !isOwn(other) && own.overlaps(other) }
		if i := slices.IndexFunc(ranges, isRival); i >= 0 {
			found.OverlapsWith = ranges[i].user
		}
	}
	return found
}

// idRange is a line of /etc/subuid or /etc/subgid.
type idRange struct {
	user         string
	first, count uint64
}

// overlaps ignores a range of a single id, which lends that one id to a user on purpose.
func (r idRange) overlaps(other idRange) bool {
	return min(r.count, other.count) > 1 && r.first < other.first+other.count && other.first < r.first+r.count
}

func parseRanges(text string) (ranges []idRange) {
	for line := range strings.SplitSeq(text, "\n") {
		fields := append(strings.Split(line, ":"), "", "")
		first, firstErr := strconv.ParseUint(fields[1], 10, 32)
		count, countErr := strconv.ParseUint(fields[2], 10, 32)
		if firstErr == nil && countErr == nil {
			ranges = append(ranges, idRange{fields[0], first, count})
		}
	}
	return ranges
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
