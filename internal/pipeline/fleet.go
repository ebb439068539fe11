package pipeline

import (
	"github.com/fcos-prep/fcos-prep/internal/input/inventory"
	"github.com/fcos-prep/fcos-prep/internal/input/load"
	"github.com/fcos-prep/fcos-prep/pkg/diag"
)

// Fleet is an inventory's nodes, and the findings about the file as a whole.
type Fleet struct {
	Nodes    []*inventory.Node
	Findings []diag.Finding
	Failed   bool
}

// ReadFleet reads an inventory. With names, the fleet has only those nodes.
func ReadFleet(file string, options Options, names ...string) Fleet {
	r := &run{Options: options, files: new(load.Files)}
	read := inventory.Read(load.Source{Name: file}, &r.findings)
	fleet := Fleet{Nodes: read.Nodes}
	if len(names) > 0 && len(read.Nodes) > 0 {
		fleet.Nodes = nil
		for _, name := range names {
			fleet.Nodes = append(fleet.Nodes, read.Find(name, &r.findings))
		}
	}
	r.inventory = read.Document
	fleet.Findings = r.finishFindings()
	fleet.Failed = r.refuses(fleet.Findings)
	if fleet.Failed {
		fleet.Nodes = nil
	}
	return fleet
}

// startWithInventory reads the inventory of a named node, and then runs on that node.
func startWithInventory(input Input, options Options, purpose purpose) (*Result, error) {
	fleet := ReadFleet(input.named.inventory, options, input.named.name)
	if fleet.Failed {
		return &Result{Findings: fleet.Findings, Failed: true}, nil
	}
	result, err := start(Input{sources: input.sources, node: fleet.Nodes[0]}, options, purpose)
	if err == nil {
		result.Findings = append(fleet.Findings, result.Findings...)
	}
	return result, err
}
