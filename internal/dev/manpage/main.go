// Manpage prints fcos-prep(1), from the definitions of the commands and flags.
package main

import (
	"fmt"

	"github.com/fcos-prep/fcos-prep/internal/cli"
)

func main() {
	fmt.Print(cli.ManPage())
}
