package homes_test

import (
	"testing"

	"github.com/fcos-prep/fcos-prep/internal/lint/homes"
	"github.com/fcos-prep/fcos-prep/internal/lint/linttest"
)

func TestChecks(t *testing.T) { linttest.Run(t, homes.Family()) }
