// Package headstart reads the usual system's facts on another core while Butane's packages, which take
// some milliseconds, are initialised. It is a package of its own so that it need not wait for them.
package headstart

import "github.com/fcos-prep/fcos-prep/internal/model/distro"

func init() { go distro.FCOS() } //nolint:gochecknoinits // main would be too late
