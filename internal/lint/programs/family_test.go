package programs_test

import (
	"testing"

	"github.com/fcos-prep/fcos-prep/internal/lint/linttest"
	"github.com/fcos-prep/fcos-prep/internal/lint/programs"
)

func TestChecks(t *testing.T) { linttest.Run(t, programs.Family()) }
