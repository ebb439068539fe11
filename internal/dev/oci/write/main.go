// Write prints the container image, for scripts/release: write VERSION SECONDS NOTICES ARCHITECTURE=BINARY...
package main

import (
	"errors"
	"log"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/fcos-prep/fcos-prep/internal/dev/oci"
)

func main() {
	if len(os.Args) < 5 {
		log.Fatal("usage: write VERSION SECONDS NOTICES ARCHITECTURE=BINARY...")
	}
	seconds, err := strconv.ParseInt(os.Args[2], 10, 64)
	read := func(name string) []byte {
		data, readErr := os.ReadFile(name)
		err = errors.Join(err, readErr)
		return data
	}
	image := oci.Image{
		Version: os.Args[1], Created: time.Unix(seconds, 0), Notices: read(os.Args[3]), Binaries: map[string][]byte{},
	}
	for _, argument := range os.Args[4:] {
		architecture, binary, _ := strings.Cut(argument, "=")
		image.Binaries[architecture] = read(binary)
	}
	if err == nil {
		err = image.Write(os.Stdout)
	}
	if err != nil {
		log.Fatal(err)
	}
}
