package cli

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/fcos-prep/fcos-prep/internal/cli/diff"
	"github.com/fcos-prep/fcos-prep/internal/cli/report"
	"github.com/fcos-prep/fcos-prep/internal/finding/suggest"
	"github.com/fcos-prep/fcos-prep/internal/pipeline"
)

func diffCommand(in *invocation) error {
	in.SecretsMayBeUnset = true
	if in.inventory != "" {
		return in.diffWithInventory()
	}
	if len(in.args) != 2 || (in.args[0] == "-" && in.args[1] == "-") {
		return usagef("diff takes two folders or inventories, or two files of which one can be - for standard input; " +
			"to compare several specs as one, list them under include in another")
	}
	older := diffSideAt(in.args[0])
	newer := diffSideAt(in.args[1])
	if older.isFleet() || newer.isFleet() {
		return in.diffFleets(older, newer)
	}
	return in.diffConfigs()
}

// diffWithInventory takes the new side from --inventory.
func (in *invocation) diffWithInventory() error {
	if len(in.args) != 1 {
		return usagef("with --inventory, diff takes only OLD: the inventory is the new side")
	}
	if older := diffSideAt(in.args[0]); older.isFleet() {
		return in.diffFleets(older, diffSide{in.inventory, inventorySide})
	}
	return in.diffConfigs()
}

// diffConfigs compares the file OLD with the file NEW, or with a node of an inventory.
// There are no boot checks, because the old side is often the faulty config that the new one replaces.
func (in *invocation) diffConfigs() error {
	oldInput, oldErr := filesInput(in.args[:1])
	newInput, newErr := in.inputOf(in.args[1:])
	if err := cmp.Or(oldErr, newErr); err != nil {
		return err
	}
	older, err := pipeline.RenderWithoutBootChecks(oldInput, in.forOldSide().Options)
	if err != nil {
		return err
	}
	newer, err := pipeline.RenderWithoutBootChecks(newInput, in.Options)
	if err != nil {
		return err
	}
	findings := diff.OfBothSides(older.Findings, newer.Findings)
	if err := in.conclude(findings, older.Failed || newer.Failed); err != nil {
		return err
	}
	unified, err := diff.Unified(older, newer, in.showSecrets)
	if err != nil || unified == "" {
		return err
	}
	if err := output(paintDiff(unified, in.style(os.Stdout))); err != nil {
		return err
	}
	in.remarkOnHiddenValues(unified)
	return difference
}

// remarkOnHiddenValues names the flag that shows secrets, if a diff that was printed hides any. It counts as advice.
func (in *invocation) remarkOnHiddenValues(printed string) {
	if !in.showSecrets && !in.quiet && diff.HasHiddenValue(printed) {
		in.remark("secrets are hidden; --show-secrets prints them")
	}
}

// forOldSide returns the invocation with the folder of OLD's local files.
func (in *invocation) forOldSide() *invocation {
	old := *in
	old.FilesDir = cmp.Or(in.oldFilesDir, in.FilesDir)
	return &old
}

// diffSide is the OLD or the NEW argument of diff.
type diffSide struct {
	name string
	kind sideKind
}

type sideKind int

const (
	// unknownSide is standard input, a pipe or a missing file. A pipe can be read just once, so it is not looked into.
	unknownSide sideKind = iota
	configSide
	folderSide
	inventorySide
)

func diffSideAt(name string) diffSide {
	info, err := os.Stat(name)
	switch {
	case err == nil && info.IsDir():
		return diffSide{name, folderSide}
	case err != nil || !info.Mode().IsRegular():
		return diffSide{name, unknownSide}
	case pipeline.IsInventory(name):
		return diffSide{name, inventorySide}
	}
	return diffSide{name, configSide}
}

func (s diffSide) isFleet() bool { return s.kind == folderSide || s.kind == inventorySide }

// nodesOf reads an inventory, or else a folder of outputs.
func (in *invocation) nodesOf(side diffSide) (diff.Nodes, error) {
	if side.kind != inventorySide {
		return diff.Folder(side.name, in.Options)
	}
	fleet := pipeline.ReadFleet(side.name, in.Options)
	if fleet.Failed {
		return nil, in.conclude(fleet.Findings, true)
	}
	return diff.Inventory(fleet, in.Options), nil
}

func (in *invocation) diffFleets(older, newer diffSide) error {
	if older.kind == configSide || newer.kind == configSide {
		return errors.New("one config cannot be compared with a folder or an inventory; " +
			"for one node, run diff FILE --inventory INVENTORY --node NAME")
	}
	before, err := in.forOldSide().nodesOf(older)
	if err != nil {
		return err
	}
	after, err := in.nodesOf(newer)
	if err != nil {
		return err
	}
	if len(before)+len(after) == 0 {
		return fmt.Errorf("neither %s nor %s holds a .ign or .bu file: compare folders that build wrote",
			older.name, newer.name)
	}
	for _, name := range in.nodes {
		if before[name] == nil && after[name] == nil {
			names := slices.Concat(slices.Sorted(maps.Keys(before)), slices.Sorted(maps.Keys(after)))
			return fmt.Errorf("neither %s nor %s has a node %q; %s", older.name, newer.name, name,
				suggest.Hint(name, names, "without --node, all nodes are compared"))
		}
	}
	fleet, findings, err := diff.Fleets(before, after, in.nodes, in.showSecrets)
	if err != nil {
		return err
	}
	if err := in.conclude(findings, fleet == nil); err != nil {
		return err
	}
	plain := fleet.Text()
	text := paintDiff(plain, in.style(os.Stdout))
	if in.report == "json" {
		text = report.Indented(fleet)
	}
	if err := output(text); err != nil || fleet.Same {
		return err
	}
	in.remarkOnHiddenValues(plain)
	return difference
}

func paintDiff(unified string, style report.Style) string {
	var painted strings.Builder
	colors := map[byte]report.Color{'-': report.Red, '+': report.Green, '@': report.Cyan, '=': report.Yellow}
	for line := range strings.Lines(unified) {
		if color, changed := colors[line[0]]; changed {
			line = style.Paint(color, strings.TrimSuffix(line, "\n")) + "\n"
		}
		painted.WriteString(line)
	}
	return painted.String()
}
