//go:build !linux

package live

import (
	"errors"

	"github.com/fcos-prep/fcos-prep/internal/host"
)

// Node needs Linux.
func Node() (host.Node, error) {
	return nil, errors.New("this command needs Linux: run it on the node")
}
