// Fcos-prep renders a short spec of bind mounts, GPU permissions and accounts,
// and any Butane config, to Ignition, and refuses what would fail at boot.
package main

import (
	"os"

	"github.com/fcos-prep/fcos-prep/internal/cli"
)

func main() {
	os.Exit(cli.Main(os.Args[1:]))
}
