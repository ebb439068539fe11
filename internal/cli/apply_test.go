package cli

import (
	"os"
	"strings"
	"testing"

	"github.com/fcos-prep/fcos-prep/internal/host"
)

// namedMachine is a node of which only the host name and os-release can be read.
type namedMachine struct {
	host.Observer
	name, osRelease string
}

func (m namedMachine) ReadFile(file string) (string, error) {
	if strings.HasSuffix(file, "os-release") {
		return m.osRelease, nil
	}
	return m.name + "\n", nil
}

// TestACommandLineForAnotherNodeLeavesThisMachineAlone asks only the check that comes before a local run.
func TestACommandLineForAnotherNodeLeavesThisMachineAlone(t *testing.T) {
	t.Chdir(t.TempDir())
	for name, text := range map[string]string{
		"spec.yaml": "variant: fcos\n",
		"nodes.yaml": "specs: [spec.yaml]\nnodes:\n  here: {host: core@here.invalid}\n  plain: {}\n" +
			"  there: {host: core@there.invalid}\n  unset: {host: \"core@${address}\"}\n",
	} {
		if err := os.WriteFile(name, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	for name, c := range map[string]struct {
		flags     string
		isRefused bool
	}{
		"no node is named":                  {"--rollback", false},
		"the node has this machine's name":  {"--rollback --inventory nodes.yaml --node here", false},
		"the node has no host":              {"--rollback --inventory nodes.yaml --node plain", false},
		"the node is elsewhere":             {"--rollback --inventory nodes.yaml --node there", true},
		"the node has no inventory":         {"--rollback --node there", true},
		"the inventory lacks the node":      {"--rollback --inventory nodes.yaml --node typo", true},
		"the inventory is missing":          {"--rollback --inventory typo.yaml --node there", true},
		"the node's host has an unset name": {"--inventory nodes.yaml --node unset", true},
	} {
		t.Run(name, func(t *testing.T) {
			in, err := parse(strings.Fields("apply " + c.flags))
			if err != nil {
				t.Fatal(err)
			}
			machine := namedMachine{name: "here", osRelease: "ID=flatcar\n"}
			if err := in.refuseOtherMachinesNode(machine); (err != nil) != c.isRefused {
				t.Errorf("the error is %v", err)
			}
		})
	}
	t.Run("a workstation is not a node without a host", func(t *testing.T) {
		in, err := parse(strings.Fields("apply --inventory nodes.yaml --node plain"))
		if err != nil {
			t.Fatal(err)
		}
		err = in.refuseOtherMachinesNode(namedMachine{name: "laptop", osRelease: "ID=debian\nNAME=Debian\n"})
		if err == nil || !strings.Contains(err.Error(), "add --remote") {
			t.Errorf("the error is %v", err)
		}
	})
}
