package units_test

import (
	"testing"

	"github.com/fcos-prep/fcos-prep/internal/lint/linttest"
	"github.com/fcos-prep/fcos-prep/internal/lint/units"
)

func TestChecks(t *testing.T) { linttest.Run(t, units.Family(), units.QuadletFamily()) }
