package cli

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/fcos-prep/fcos-prep/internal/cli/diff"
	"github.com/fcos-prep/fcos-prep/internal/cli/report"
	"github.com/fcos-prep/fcos-prep/internal/pipeline"
)

func diffCommand(in *invocation) error {
	// The old side is often the faulty config that the new one replaces.
	in.SkipBootChecks = true
	switch {
	case in.inventory != "" && len(in.nodes) == 0:
		return usagef("to compare all nodes, give the inventory as OLD or NEW; --inventory needs --node NAME")
	case in.namesNode() && len(in.args) != 1:
		return usagef("with --node, diff takes one file: the node is the new side")
	case in.namesNode():
	case len(in.args) != 2, in.args[0] == "-" && in.args[1] == "-":
		return usagef("diff takes two folders or inventories, or two files of which one can be - for standard input")
	case isFleet(in.args[0]) || isFleet(in.args[1]):
		if slices.ContainsFunc(in.args, func(name string) bool { return isFile(name) && !isInventory(name) }) {
			return errors.New("one config cannot be compared with a folder or an inventory; " +
				"for one node, run diff FILE --inventory INVENTORY --node NAME")
		}
		return in.diffFleets(in.args[0], in.args[1])
	}
	older, err := in.forOldSide().runOnFiles(in.args[:1])
	if err != nil {
		return err
	}
	newer, err := in.runOn(in.args[1:])
	if err != nil {
		return err
	}
	if err := in.conclude(slices.Concat(older.Findings, newer.Findings), older.Failed || newer.Failed); err != nil {
		return err
	}
	unified, err := diff.Unified(older, newer, in.showSecrets)
	if err != nil || unified == "" {
		return err
	}
	if err := output(paintDiff(unified, in.style(os.Stdout))); err != nil {
		return err
	}
	return difference
}

// forOldSide returns the invocation with the folder of OLD's local files.
func (in *invocation) forOldSide() *invocation {
	old := *in
	old.FilesDir = cmp.Or(in.oldFilesDir, in.FilesDir)
	return &old
}

func isFleet(name string) bool { return isFolder(name) || isInventory(name) }

func isFile(name string) bool {
	info, err := os.Stat(name)
	return err == nil && info.Mode().IsRegular()
}

func isFolder(name string) bool {
	info, err := os.Stat(name)
	return err == nil && info.IsDir()
}

// isInventory looks only at a regular file, as a pipe can be read just once.
func isInventory(name string) bool { return isFile(name) && pipeline.IsInventory(name) }

// nodesOf reads an inventory, or else a folder of outputs.
func (in *invocation) nodesOf(name string) (diff.Nodes, error) {
	if !isInventory(name) {
		return diff.Folder(name, in.Options)
	}
	fleet := pipeline.ReadFleet(name, in.Options)
	if fleet.Failed {
		return nil, in.conclude(fleet.Findings, true)
	}
	return diff.Inventory(fleet, in.Options), nil
}

func (in *invocation) diffFleets(older, newer string) error {
	before, err := in.forOldSide().nodesOf(older)
	if err != nil {
		return err
	}
	after, err := in.nodesOf(newer)
	if err != nil {
		return err
	}
	if len(before)+len(after) == 0 {
		return fmt.Errorf("neither %s nor %s holds a .ign file: compare folders that build wrote", older, newer)
	}
	fleet, findings, err := diff.Fleets(before, after, in.showSecrets)
	if err != nil {
		return err
	}
	if err := in.conclude(findings, fleet == nil); err != nil {
		return err
	}
	text := paintDiff(fleet.Text(), in.style(os.Stdout))
	if in.report == "json" {
		text = report.Indented(fleet)
	}
	if err := output(text); err != nil || fleet.Same {
		return err
	}
	return difference
}

func paintDiff(unified string, style report.Style) string {
	var painted strings.Builder
	colors := map[byte]report.Color{'-': report.Red, '+': report.Green, '@': report.Cyan}
	for line := range strings.Lines(unified) {
		if color, changed := colors[line[0]]; changed {
			line = style.Paint(color, strings.TrimSuffix(line, "\n")) + "\n"
		}
		painted.WriteString(line)
	}
	return painted.String()
}
