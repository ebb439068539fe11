package files_test

import (
	"testing"

	"github.com/fcos-prep/fcos-prep/internal/lint/files"
	"github.com/fcos-prep/fcos-prep/internal/lint/linttest"
)

func TestChecks(t *testing.T) { linttest.Run(t, files.Family()) }
