package cli

import (
	"errors"

	"github.com/fcos-prep/fcos-prep/internal/cli/report"
	"github.com/fcos-prep/fcos-prep/internal/cli/terraform"
)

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
