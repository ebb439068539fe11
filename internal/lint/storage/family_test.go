package storage_test

import (
	"testing"

	"github.com/fcos-prep/fcos-prep/internal/lint/linttest"
	"github.com/fcos-prep/fcos-prep/internal/lint/storage"
)

func TestChecks(t *testing.T) { linttest.Run(t, storage.Family()) }
