package cli

import (
	"errors"
	"os"
	"slices"
	"strings"

	"github.com/fcos-prep/fcos-prep/internal/cli/build"
	"github.com/fcos-prep/fcos-prep/internal/cli/report"
	"github.com/fcos-prep/fcos-prep/internal/config/secret"
	"github.com/fcos-prep/fcos-prep/internal/finding"
	"github.com/fcos-prep/fcos-prep/internal/input/load"
	"github.com/fcos-prep/fcos-prep/internal/pipeline"
	"github.com/fcos-prep/fcos-prep/pkg/diag"
)

func render(in *invocation) error {
	if in.input != "" {
		in.args = append([]string{in.input}, in.args...)
	}
	if len(in.args) == 0 && !in.namesNode() {
		in.args = []string{"-"}
	}
	result, err := in.load(in.args)
	if err != nil || in.check {
		return err
	}
	contents := build.Contents{Bytes: result.Output}
	if in.format == "butane" {
		if contents.Bytes, err = result.Preview(); err != nil {
			return err
		}
		contents.HoldsSecret = in.writesFile() && result.PreviewHoldsSecret(contents.Bytes)
	} else {
		contents.HoldsSecret = in.writesFile() && result.HoldsSecret(new(secret.Detector))
	}
	if slices.Contains(in.args, "-") {
		result.Files = append(result.Files, "/dev/stdin")
	}
	return in.deliver(contents, result.Files)
}

func (in *invocation) writesFile() bool {
	return in.output != "" && in.output != "-" && in.output != "/dev/stdout"
}

// deliver writes the result where -o says, which must not be one of the inputs.
func (in *invocation) deliver(contents build.Contents, inputs []string) error {
	if !in.writesFile() {
		return output(contents.Bytes)
	}
	madePrivate, err := build.Save(in.output, contents, inputs)
	if madePrivate {
		in.remarkMadePrivate(in.output)
	}
	return err
}

func (in *invocation) remarkMadePrivate(output string) {
	in.remark(output + " now holds a secret, so its mode is now 0600")
}

func sources(names []string) ([]load.Source, error) {
	var all []load.Source
	for i, name := range names {
		switch {
		case name != "-":
			all = append(all, load.Source{Name: name})
		case slices.Index(names, "-") == i:
			all = append(all, load.Source{Name: "<stdin>", Reader: standardInput()})
		}
	}
	if len(all) == 0 {
		return nil, usageError{errors.New("name a FILE, or - for standard input")}
	}
	return all, nil
}

func (in *invocation) namesNode() bool { return in.inventory != "" || len(in.nodes) > 0 }

// runOn runs the pipeline on the files, or on the node that stands in for them.
func (in *invocation) runOn(names []string) (*pipeline.Result, error) {
	switch {
	case !in.namesNode():
		return in.runOnFiles(names)
	case in.inventory == "":
		return nil, usagef("--node needs --inventory FILE")
	case len(in.nodes) == 0:
		return nil, usagef("--inventory needs --node NAME; build --inventory renders every node")
	case len(in.nodes) > 1:
		return nil, usagef("--node is given for both %s, but only build takes several",
			strings.Join(in.nodes, " and "))
	case len(names) > 0:
		return nil, usagef("--node stands in for the files: list %s under its specs", names[0])
	}
	return pipeline.RunNamed(in.inventory, in.nodes[0], nil, in.Options)
}

func (in *invocation) runOnFiles(names []string) (*pipeline.Result, error) {
	inputs, err := sources(names)
	if err != nil {
		return nil, err
	}
	return pipeline.Run(inputs, in.Options)
}

// load runs the pipeline on the files and reports the findings. Its error is set if the input is refused.
func (in *invocation) load(names []string) (*pipeline.Result, error) {
	result, err := in.runOn(names)
	if err != nil {
		return nil, err
	}
	return result, in.conclude(result.Findings, result.Failed)
}

// conclude reports findings on standard error.
func (in *invocation) conclude(findings []diag.Finding, failed bool) error {
	if in.quiet {
		findings, _ = finding.SplitAdvice(findings)
	}
	for i := 0; i < len(findings) && in.hideExcerpts; i++ {
		findings[i].Excerpt = ""
		for j := range findings[i].Related {
			findings[i].Related[j].Excerpt = ""
		}
	}
	switch in.report {
	case "json":
		say("%s", report.JSON(findings))
	case "github":
		say("%s", report.GitHub(findings))
	default:
		say("%s", report.Text(findings, in.style(os.Stderr)))
	}
	if !failed {
		return nil
	}
	if in.Strict && finding.Count(findings, diag.Warning) > 0 && finding.Count(findings, diag.Error) == 0 {
		in.remark("--strict makes warnings fatal")
	}
	return failure
}

// remark writes a line for people on standard error, unless that is reserved for JSON.
func (in *invocation) remark(text string) {
	if in.report != "json" {
		say("fcos-prep: %s\n", report.Printable(text))
	}
}
