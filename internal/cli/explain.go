package cli

import (
	"fmt"
	"os"
	"strings"

	"github.com/fcos-prep/fcos-prep/internal/cli/explain"
	"github.com/fcos-prep/fcos-prep/internal/cli/report"
	"github.com/fcos-prep/fcos-prep/internal/finding/suggest"
	"github.com/fcos-prep/fcos-prep/internal/pipeline"
	"github.com/fcos-prep/fcos-prep/pkg/diag"
)

func explainCommand(in *invocation) error {
	if len(in.args) == 1 && in.args[0] != "-" && !strings.ContainsAny(in.args[0], `./\`) {
		word := in.args[0]
		if entry, known := pipeline.Catalogue().Lookup(diag.Code(word)); known {
			return output(explain.Code(entry, in.style(os.Stdout)))
		}
		if _, err := os.Stat(word); err != nil {
			return fmt.Errorf("%q is neither a file nor the code of a finding; %s",
				word, suggest.Hint(word, pipeline.Catalogue().Names(), "a finding shows its code in brackets"))
		}
	}
	in.SecretsMayBeUnset = true
	if in.namesSeveralNodes() {
		return in.explainNodes()
	}
	result, err := in.load(pipeline.Render)
	if err != nil {
		return err
	}
	return output(explain.Config(result, in.style(os.Stdout)))
}

// explainNodes explains every node of the inventory, or each --node, in turn. It explains none if one is refused.
func (in *invocation) explainNodes() error {
	fleet, err := in.readFleet()
	if err != nil {
		return err
	}
	in.Cache = pipeline.NewCache()
	style := in.style(os.Stdout)
	findings := newFleetFindings(fleet)
	var pages []string
	for _, node := range fleet.Nodes {
		result, err := pipeline.Render(pipeline.Node(node), in.Options)
		if err != nil {
			return err
		}
		findings.add(node.Name, result.Findings, result.Failed)
		if !findings.hasFailed {
			pages = append(pages, style.Paint(report.Bold, "=== "+node.Name)+"\n"+explain.Config(result, style))
		}
	}
	if err := in.conclude(findings.all(), findings.hasFailed); err != nil {
		return err
	}
	return output(strings.Join(pages, "\n"))
}
