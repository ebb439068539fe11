package settings_test

import (
	"testing"

	"github.com/fcos-prep/fcos-prep/internal/lint/linttest"
	"github.com/fcos-prep/fcos-prep/internal/lint/settings"
)

func TestChecks(t *testing.T) { linttest.Run(t, settings.Family()) }
