package cli

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/fcos-prep/fcos-prep/internal/finding"
	"github.com/fcos-prep/fcos-prep/internal/host"
	"github.com/fcos-prep/fcos-prep/internal/host/inspect"
	"github.com/fcos-prep/fcos-prep/internal/host/live"
	"github.com/fcos-prep/fcos-prep/internal/host/verify"
	"github.com/fcos-prep/fcos-prep/internal/input/load"
	"github.com/fcos-prep/fcos-prep/internal/pipeline"
	"github.com/fcos-prep/fcos-prep/internal/syntax/yamldoc"
	"github.com/fcos-prep/fcos-prep/internal/vm"
	"github.com/fcos-prep/fcos-prep/internal/vm/guest"
	"github.com/fcos-prep/fcos-prep/internal/vm/hardware"
	"github.com/fcos-prep/fcos-prep/internal/vm/verdict"
	"github.com/fcos-prep/fcos-prep/pkg/diag"
)

func testCommand(in *invocation) error {
	if in.vm.isAgent {
		return serveAsAgent()
	}
	if in.oldFilesDir != "" && in.vm.from == "" {
		return usagef("--old-files-dir needs --from OLD")
	}
	image, err := in.inspectImage()
	if err != nil {
		return err
	}
	result, needs, err := in.loadForTest()
	if err != nil {
		return err
	}
	test, err := in.testOf(result)
	if err != nil {
		return err
	}
	provisioned := result
	if in.vm.from != "" {
		if provisioned, needs, err = in.loadOld(needs); err != nil {
			return err
		}
		if test.Rehearsal, err = in.rehearsalOf(provisioned, result); err != nil {
			return err
		}
	}
	logs, err := openLogs(in.vm.logs)
	if err != nil {
		return err
	}
	defer logs.close()
	config := provisioned.Output
	if provisioned.IsMachineConfig() {
		config = provisioned.Ignition
	}
	return in.withVM(image, needs, config, logs.console, func(ctx context.Context, machine *vm.VM) error {
		outcome, err := in.bootAndCheck(ctx, machine, test, result, logs)
		if err != nil {
			return err
		}
		err = in.concludeTest(outcome)
		if in.vm.shell {
			if shellErr := in.openShell(ctx, machine); shellErr != nil {
				return shellErr
			}
		}
		return err
	})
}

// serveAsAgent is what the copy of fcos-prep in the guest does.
func serveAsAgent() error {
	node, err := live.Node()
	if err != nil {
		return err
	}
	return guest.Serve(guest.OpenPort(), node)
}

// loadForTest renders the config, and works out the hardware for it. What a virtual machine cannot give is refused
// together with the config's other faults.
func (in *invocation) loadForTest() (*pipeline.Result, hardware.Needs, error) {
	var needs hardware.Needs
	input, err := in.inputOf(in.args)
	if err != nil {
		return nil, needs, err
	}
	result, err := pipeline.PlanForApply(input, in.Options)
	if err != nil {
		return nil, needs, err
	}
	if result.Failed {
		return nil, needs, in.conclude(result.Findings, true)
	}
	if len(result.Machines) > 1 {
		return nil, needs, errors.New("these MachineConfigs are for several roles: give only the ones for one role")
	}
	result.AddSecretsTo(&in.secrets)
	var refusals finding.List
	needs = hardware.Of(result.Merged, in.vm.network, &refusals)
	refused, isRefused := result.Finish(&refusals)
	return result, needs, in.conclude(slices.Concat(result.Findings, refused), isRefused)
}

func (in *invocation) testOf(result *pipeline.Result) (test vm.Test, err error) {
	test.Judge = &verdict.Judge{
		Machine: result.Machines[0], Secrets: &in.secrets, Spec: result.Position(), HasNetwork: in.vm.network,
	}
	test.Verify = func(node host.Observer) ([]verify.Check, error) {
		system := verify.System(inspect.Identify(node), result.Plan.System)
		if system.Status == verify.Differs {
			return nil, fmt.Errorf("the config is for %s, but the image is %s: name the variant in the spec, "+
				"or with --target", system.Expected, system.Found)
		}
		// A GPU that the virtual machine lacks is no fault, so the scope never includes the devices.
		checks, _, err := in.verifyNode(node, result, inspect.WholeConfig)
		return checks, err
	}
	test.ScriptFile = in.vm.script
	if test.ScriptFile != "" {
		test.Script, err = readScript(test.ScriptFile)
	}
	return test, err
}

// readScript reads the script of --run as any other input, so that one saved on Windows runs too.
func readScript(name string) ([]byte, error) {
	data, err := load.Source{Name: name}.Read()
	if err == nil {
		data, err = yamldoc.UTF8(data)
	}
	if err != nil {
		return nil, fmt.Errorf("cannot read the script %s: %w", name, err)
	}
	return append(bytes.ReplaceAll(data, []byte("\r\n"), []byte("\n")), '\n'), nil
}

// bootAndCheck checks one boot after another, up to the first that has a fault or leaves the question open.
func (in *invocation) bootAndCheck(
	ctx context.Context, machine *vm.VM, test vm.Test, result *pipeline.Result, logs *logFiles,
) (testOutcome, error) {
	outcome := testOutcome{Findings: []diag.Finding{}}
	for number := 1; number <= in.vm.boots; number++ {
		boot, err := machine.Check(ctx, test, number)
		if err == nil {
			err = logs.addBoot(number, boot.Evidence)
		}
		if err != nil {
			return outcome, err
		}
		findings, isFatal := result.Finish(&boot.Findings)
		outcome.add(boot, findings)
		outcome.Undecided = in.secrets.Scrub(outcome.Undecided)
		if isFatal || boot.Undecided != nil || !machine.HasAgent() {
			return outcome, nil
		}
	}
	outcome.Passed = true
	return outcome, nil
}
