package pipeline

import (
	"slices"

	"github.com/fcos-prep/fcos-prep/internal/finding"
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
	fleet.Findings = r.finish()
	if fleet.Failed = r.refuses(fleet.Findings); fleet.Failed {
		fleet.Nodes = nil
	}
	return fleet
}

// RunNamed is Run for one node of an inventory, with any further sources after its own.
func RunNamed(file, name string, more []load.Source, options Options) (*Result, error) {
	fleet := ReadFleet(file, options, name)
	if fleet.Failed {
		return &Result{Findings: fleet.Findings, Failed: true}, nil
	}
	options.Node = fleet.Nodes[0]
	result, err := Run(more, options)
	if err == nil {
		result.Findings = append(fleet.Findings, result.Findings...)
	}
	return result, err
}

func (r *run) load(sources []load.Source) {
	r.files = new(load.Files)
	if r.FilesDir != "" {
		// Butane joins names to it as text.
		r.FilesDir = load.Clean(r.FilesDir)
	}
	options := r.Inputs
	if r.Node != nil {
		options = r.Node.Options(options, &r.findings)
		r.inventory = r.Node.Inventory.Document
	}
	if r.findings.HasErrors(0) {
		return
	}
	r.files = load.Load(sources, options, r.Cache.ofFiles(), &r.findings)
	if r.Node != nil && r.files.Listed == 0 && r.files.Complete {
		r.Node.ReportNoSpecs(&r.findings)
		r.files.Complete = false
	}
}

// refuses reports whether findings keep a config from being rendered.
func (r *run) refuses(findings []diag.Finding) bool {
	return slices.ContainsFunc(findings, func(found diag.Finding) bool {
		isButanes := found.Code == finding.Butane.Name
		return found.Severity == diag.Error ||
			found.Severity == diag.Warning && (r.Strict || r.StrictButane && isButanes)
	})
}
