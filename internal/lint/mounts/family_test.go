package mounts_test

import (
	"testing"

	"github.com/fcos-prep/fcos-prep/internal/lint/linttest"
	"github.com/fcos-prep/fcos-prep/internal/lint/mounts"
)

func TestChecks(t *testing.T) { linttest.Run(t, mounts.Family()) }
