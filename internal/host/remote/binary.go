package remote

import (
	"bytes"
	"crypto/sha256"
	"debug/elf"
	"encoding/hex"
	"fmt"
	"os"
	"runtime"
	"sync"
)

// Binary is fcos-prep for a node or a virtual machine.
type Binary struct {
	Contents []byte
	hash     func() string
}

func newBinary(contents []byte) *Binary {
	return &Binary{Contents: contents, hash: sync.OnceValue(func() string {
		sum := sha256.Sum256(contents)
		return hex.EncodeToString(sum[:])
	})}
}

// namesOf returns what Go and ELF call an architecture of uname -m. goArch is "" if fcos-prep does not run on it.
func namesOf(architecture string) (goArch string, machine elf.Machine) {
	switch architecture {
	case "x86_64":
		return "amd64", elf.EM_X86_64
	case "aarch64":
		return "arm64", elf.EM_AARCH64
	case "s390x":
		return "s390x", elf.EM_S390
	case "ppc64le":
		return "ppc64le", elf.EM_PPC64
	}
	return "", elf.EM_NONE
}

// BinaryFor returns fcos-prep for Linux on an architecture, as uname -m names it. That is the file that is named, or
// else this program. place is what the errors call the other machine, such as "the node".
func BinaryFor(architecture, file, place string) (*Binary, error) {
	goArch, machine := namesOf(architecture)
	if goArch == "" {
		return nil, fmt.Errorf("%s has the architecture %q, for which there is no fcos-prep", place, architecture)
	}
	if file == "" {
		if runtime.GOOS != "linux" || runtime.GOARCH != goArch {
			return nil, fmt.Errorf("this fcos-prep cannot run on %s, whose architecture is %s: "+
				"name the same release's binary for linux-%s with --guest-binary", place, architecture, goArch)
		}
		file = "/proc/self/exe"
	}
	contents, err := os.ReadFile(file)
	if err != nil {
		return nil, fmt.Errorf("cannot read the binary for %s: %w", place, err)
	}
	program, err := elf.NewFile(bytes.NewReader(contents))
	if err != nil || program.Machine != machine {
		return nil, fmt.Errorf("%s is not a program for linux-%s, which %s needs", file, goArch, place)
	}
	// The symbols and the debug information come after all that Linux loads, and need not be sent.
	var loaded uint64
	for _, segment := range program.Progs {
		loaded = max(loaded, segment.Off+segment.Filesz)
	}
	if loaded > uint64(len(contents)) {
		return nil, fmt.Errorf("%s is cut off", file)
	}
	return newBinary(contents[:loaded]), nil
}
