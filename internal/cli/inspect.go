package cli

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/fcos-prep/fcos-prep/internal/cli/diff"
	"github.com/fcos-prep/fcos-prep/internal/cli/explain"
	"github.com/fcos-prep/fcos-prep/internal/cli/report"
	"github.com/fcos-prep/fcos-prep/internal/cli/terraform"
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
	result, err := in.load(in.args)
	if err != nil {
		return err
	}
	return output(explain.Config(result, in.style(os.Stdout)))
}

func diffCommand(in *invocation) error {
	if len(in.args) != 2 || in.args[0] == "-" && in.args[1] == "-" {
		return usagef("diff takes two files, of which one can be - for standard input")
	}
	// The old side is often the faulty config that the new one replaces.
	in.SkipBootChecks = true
	var sides [2]*pipeline.Result
	for i := range sides {
		inputs, err := sources(in.args[i : i+1])
		if err == nil {
			sides[i], err = pipeline.Run(inputs, in.Options)
		}
		if err != nil {
			return err
		}
	}
	findings := slices.Concat(sides[0].Findings, sides[1].Findings)
	if err := in.conclude(findings, sides[0].Failed || sides[1].Failed); err != nil {
		return err
	}
	unified, err := diff.Unified(sides[0], sides[1])
	if err != nil || unified == "" {
		return err
	}
	if err := output(paintDiff(unified, in.style(os.Stdout))); err != nil {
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

func schemaCommand(in *invocation) error {
	if len(in.args) > 0 {
		return usagef("schema takes no arguments")
	}
	schema, err := pipeline.Schema()
	if err != nil {
		return err
	}
	return output(report.Indented(schema))
}

func terraformCommand(in *invocation) error {
	if len(in.args) > 0 {
		return usagef("terraform takes no arguments: the query comes on standard input")
	}
	result, err := terraform.Answer(standardInput())
	if refused := terraform.RefusedError(""); errors.As(err, &refused) {
		say("%s\n", refused)
		return failure
	}
	if err != nil {
		return err
	}
	return output(report.Indented(result))
}
