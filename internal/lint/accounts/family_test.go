package accounts_test

import (
	"testing"

	"github.com/fcos-prep/fcos-prep/internal/lint/accounts"
	"github.com/fcos-prep/fcos-prep/internal/lint/linttest"
)

func TestChecks(t *testing.T) { linttest.Run(t, accounts.Family()) }
