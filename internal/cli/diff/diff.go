// Package diff compares two Ignition configs by what they put on the node.
package diff

import (
	"maps"
	"slices"
	"strings"

	"github.com/aymanbagabas/go-udiff"

	"github.com/fcos-prep/fcos-prep/internal/cli/report"
	"github.com/fcos-prep/fcos-prep/internal/pipeline"
)

// Unified returns a unified diff with one part for each file, unit and account
// that differs, and "" if none does. Encoding and compression are no difference.
func Unified(older, newer *pipeline.Result, showSecrets bool) (string, error) {
	before, after, err := describeBoth(older, newer, newSecrets(showSecrets))
	if err != nil {
		return "", err
	}
	var text strings.Builder
	for _, name := range itemsOf(before, after) {
		text.WriteString(udiff.Unified(label("old", name, before), label("new", name, after), before[name],
			after[name]))
	}
	return text.String(), nil
}

func describeBoth(older, newer *pipeline.Result, hidden secrets) (before, after map[string]string, err error) {
	if older.IsMachineConfig() && newer.IsMachineConfig() {
		older, newer := objectsOf(older), objectsOf(newer)
		// Where each side is one MachineConfig, a new name is a change of it, and not another object.
		isOne := len(older) == 1 && len(newer) == 1
		if before, err = describeObjects(older, isOne, hidden); err == nil {
			after, err = describeObjects(newer, isOne, hidden)
		}
	} else if before, err = describe(older, hidden); err == nil {
		after, err = describe(newer, hidden)
	}
	return before, after, err
}

func itemsOf(before, after map[string]string) []string {
	both := maps.Clone(before)
	maps.Copy(both, after)
	return slices.Sorted(maps.Keys(both))
}

func label(side, name string, items map[string]string) string {
	if _, present := items[name]; !present {
		return "/dev/null"
	}
	return side + " " + report.Printable(name)
}
