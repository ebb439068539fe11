package devices_test

import (
	"testing"

	"github.com/fcos-prep/fcos-prep/internal/lint/devices"
	"github.com/fcos-prep/fcos-prep/internal/lint/linttest"
)

func TestChecks(t *testing.T) { linttest.Run(t, devices.Family()) }
