// Package diff compares two Ignition configs by what they put on the node.
//
// It compares the values themselves, and hides the secrets only in what it prints. So nothing that is hidden, or
// that cannot be printed, makes two configs look the same.
package diff

import (
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/aymanbagabas/go-udiff"

	"github.com/fcos-prep/fcos-prep/internal/cli/report"
	"github.com/fcos-prep/fcos-prep/internal/pipeline"
)

// Unified returns a unified diff with one part for each file, unit and account that differs, and "" if none does.
// It is no difference how contents are encoded, or whether an item comes from the config or from an embedded child.
func Unified(older, newer *pipeline.Result, showSecrets bool) (string, error) {
	differences, err := compare(older, newer)
	if err != nil || len(differences) == 0 {
		return "", err
	}
	view := newView(showSecrets)
	view.learn(older)
	view.learn(newer)
	var text strings.Builder
	for _, each := range differences {
		name, before, after := view.show(each)
		text.WriteString(udiff.Unified(label("old", name, before), label("new", name, after), before, after))
	}
	return text.String(), nil
}

// difference is an item that differs. It has no fields on a side that lacks it.
type difference struct {
	item          string
	before, after []field
}

// compare returns the items that differ, sorted by name.
func compare(older, newer *pipeline.Result) ([]difference, error) {
	oldSide, newSide := sideOf(older), sideOf(newer)
	before, after := newDescriber(), newDescriber()
	if err := errors.Join(before.side(oldSide, newSide), after.side(newSide, oldSide)); err != nil {
		return nil, err
	}
	addOrders(before, after)
	both := maps.Clone(before.items)
	maps.Copy(both, after.items)
	var differences []difference
	for _, item := range slices.Sorted(maps.Keys(both)) {
		if !slices.Equal(before.items[item], after.items[item]) {
			differences = append(differences, difference{item, before.items[item], after.items[item]})
		}
	}
	return differences, nil
}

func label(side, name, text string) string {
	if text == "" {
		return "/dev/null"
	}
	return side + " " + report.Printable(name)
}
