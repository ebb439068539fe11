package facts

import (
	"path"
	"slices"

	"github.com/fcos-prep/fcos-prep/internal/lint/check"
)

// IsBinDirectory reports whether a directory is one in which the system keeps its programs.
func IsBinDirectory(directory string) bool {
	return slices.Contains([]string{"/bin", "/sbin", "/usr/bin", "/usr/sbin"}, directory)
}

// LacksProgram reports whether the system is known not to have a program, given by its name or its path.
func LacksProgram(p *check.Pass, word string) bool {
	switch name := path.Base(word); {
	case !p.System.IsExact():
		return (name == word || IsBinDirectory(path.Dir(word))) && p.System.Software.Lacks.Has(name)
	case name == word:
		return !p.System.Software.Programs.Has(name) && p.System.LacksExecutable("/usr/bin/"+name)
	}
	return path.IsAbs(word) && p.System.LacksExecutable(p.Resolve(path.Clean(word)))
}
