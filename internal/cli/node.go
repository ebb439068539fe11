package cli

import (
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/fcos-prep/fcos-prep/internal/cli/report"
	"github.com/fcos-prep/fcos-prep/internal/config/secret"
	"github.com/fcos-prep/fcos-prep/internal/host"
	"github.com/fcos-prep/fcos-prep/internal/host/inspect"
	"github.com/fcos-prep/fcos-prep/internal/host/verify"
	"github.com/fcos-prep/fcos-prep/internal/model/distro"
	"github.com/fcos-prep/fcos-prep/internal/pipeline"
	"github.com/fcos-prep/fcos-prep/pkg/diag"
)

// loadOnNode plans the config of the command line for this machine, and reports the findings.
func (in *invocation) loadOnNode(node host.Observer, entry pipeline.Entry) (*pipeline.Result, error) {
	input, err := in.inputOf(in.args)
	if err != nil {
		return nil, err
	}
	result, err := in.planFor(inspect.Identify(node), input, entry)
	if err != nil {
		return nil, err
	}
	return result, in.conclude(result.Findings, result.Failed)
}

// planFor plans a spec for the system that it names, or else for the node's. The caller reports the findings.
func (in *invocation) planFor(
	node inspect.Identity, input pipeline.Input, entry pipeline.Entry,
) (*pipeline.Result, error) {
	isVersionOpen := in.Target.Version == ""
	if own := node.Target; own != nil {
		lacksOnlyVersion := in.Target.Name == own.Name && isVersionOpen
		if in.Target.Name == "" || lacksOnlyVersion {
			in.Target = *own
		}
	}
	in.hideExcerpts = true
	result, err := entry(input, in.Options)
	if err != nil || result.Failed {
		return result, err
	}
	if len(result.Machines) > 1 {
		return nil, errors.New("these MachineConfigs are for several roles: give only the ones for this node's role")
	}
	// A spec without a version has been read as the newest, which has every key. But it is rendered with the default
	// version, from which Ignition drops the setuid, setgid and sticky bits. So compare the node with that version.
	if isVersionOpen && result.LacksVersion && result.Target.DefaultVersion != "" {
		result.Machines[0].Config.Version = distro.DefaultSpec
	}
	result.AddSecretsTo(&in.secrets)
	return result, nil
}

// checkSystem returns the check that the node runs the system which the config is for.
func checkSystem(node host.Observer, result *pipeline.Result) verify.Check {
	system := verify.System(inspect.Identify(node), result.Plan.System)
	system.Position = result.Position().InFile()
	return system
}

// wantedOn returns what a spec or a finished config asks of a node.
func wantedOn(node host.Observer, result *pipeline.Result) (host.Wanted, error) {
	if !result.IsSpec() {
		return host.WantFinished(node, result.Machines[0]), nil
	}
	return host.Want(node, result.Plan, result.Machines[0], result.Tag)
}

func (in *invocation) hideSecrets(checks []verify.Check) {
	for i := range checks {
		check := &checks[i]
		expected := in.secrets.ScrubAt(check.Position, check.Expected)
		check.Subject = in.secrets.ScrubAt(check.Position, check.Subject)
		check.Found = in.secrets.ScrubAt(check.Position, check.Found)
		// In the place of a declared secret, the node may have an older value of it.
		if check.Status == verify.Differs && expected != check.Expected && in.secrets.HasPlaceAt(check.Position) {
			check.Found = secret.Hidden
		}
		check.Expected = expected
	}
}

// nodeReport is the result as JSON.
type nodeReport struct {
	Matches bool           `json:"matches"`
	LeftOut []string       `json:"left_out,omitzero"`
	Steps   []host.Step    `json:"steps,omitzero"`
	Checks  []verify.Check `json:"checks"`
	// Run is the time of the run that --rollback is about.
	Run string `json:"run,omitzero"`
}

// concludeChecks writes the result, as JSON or as the text.
func (in *invocation) concludeChecks(result nodeReport, text string) error {
	differs := verify.AnyDiffers(result.Checks)
	hasStepsLeft := in.dryRun && anyChange(result.Steps)
	result.Matches = !differs && !hasStepsLeft
	in.concluded = result
	if in.report == "json" {
		text = report.Indented(result)
	}
	if err := in.print(text); err != nil || !differs {
		return err
	}
	return difference
}

// describeChecks returns a line for each check, and a summary. It lists the checks that hold only with listAll.
func (in *invocation) describeChecks(checks []verify.Check, listAll bool) string {
	var text strings.Builder
	counts := map[verify.Status]int{}
	style := in.style(os.Stdout)
	colors := map[verify.Status]report.Color{
		verify.OK: report.Green, verify.Differs: report.Red, verify.Unchecked: report.Yellow,
	}
	for _, check := range checks {
		line := check.Describe()
		counts[check.Status]++
		switch {
		case in.report == "github" && check.Status == verify.Differs:
			text.WriteString(report.Annotation(diag.Error, check.Position, string(check.Aspect), line))
		case listAll || check.Status != verify.OK:
			// apply has given the reason in a note, together with the cure.
			if check.IsAboutBlocker() {
				line = check.Subject + ": left as it is; see the note above"
			}
			if at := (diag.Position{File: check.File, Line: check.Line}); at.File != "" {
				line = at.String() + ": " + line
			}
			fmt.Fprintf(&text, "%s %s\n", style.Paint(colors[check.Status], fmt.Sprintf("%-9s", check.Status)),
				report.Printable(line))
		}
	}
	if len(checks) > 0 {
		fmt.Fprintf(&text, "%s: %d ok, %d differing, %d unchecked\n",
			report.Plural(len(checks), "check"), counts[verify.OK], counts[verify.Differs], counts[verify.Unchecked])
	}
	return text.String()
}
