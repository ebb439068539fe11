// Package load reads the inputs and what they include, and settles what holds
// for all of them: the variables, and which file beats which.
package load

import (
	"slices"
	"strings"

	"github.com/fcos-prep/fcos-prep/internal/finding"
	"github.com/fcos-prep/fcos-prep/internal/input/spec"
	"github.com/fcos-prep/fcos-prep/internal/input/variable"
	"github.com/fcos-prep/fcos-prep/internal/syntax/yamldoc"
)

// MaxIncludeDepth is how many levels of include there may be.
const MaxIncludeDepth = 32

// maxRounds limits the rounds of Load. It is enough for includes that have a variable in their name at every level.
const maxRounds = 2 * MaxIncludeDepth

// Options say how the sources are read.
//
// The first four fields hold variables. Each beats the fields after it, and all four beat the vars of the files.
type Options struct {
	// Vars are the caller's variables, as literal text.
	Vars map[string]string
	// Values are the caller's other variables, such as those of --var-file. They keep their types, may be lists and
	// maps, and are never evaluated.
	Values map[string]*yamldoc.Node
	// Node has the variables of one node of an inventory.
	Node variable.Definitions
	// Inventory has the variables at the top of the inventory.
	Inventory variable.Definitions
	// InventoryFile is the file that Node and Inventory are written in.
	InventoryFile *yamldoc.Document
	// LooksSecret reports whether a variable's name makes a secret of its value. It may be nil.
	LooksSecret func(name, value string) bool

	// Listings name more sources, which come before the caller's. An inventory's specs arrive this way.
	Listings []Listing
	// Expand turns expand on for each source that does not set the key. It does not reach included files.
	Expand bool
	// Override lets each source beat the sources before it.
	Override bool
}

// Listing is a key that names files, such as include. The names are relative to the file that holds the key.
type Listing struct {
	// Holder is the map that has the key.
	Holder *yamldoc.Node
	Key    string
}

// Load reads the sources, and the files that they include.
//
// A file's name may hold variables, and any file may set those variables. So the files are walked in rounds:
//
//   - The first round knows only the variables from outside the files, and skips each name that needs another.
//   - Each later round uses the variables of the files that the round before it found.
//   - A round is the last if the variables of its files give the same names that it used. Only its findings count.
//
// Each file is read once, however many rounds there are.
func Load(sources []Source, options Options, cache *Cache, findings *finding.List) *Files {
	reader := &reader{cache: cache, known: map[sourceKey]*parsed{}, secrets: map[string][]byte{}}
	variables := options.sourcesOutsideFiles(reader)
	var earlierRounds []string
	for {
		round := walkFiles(sources, options, reader, variable.New(variables))
		variables = round.files.settleVariables(options.sourcesOutsideFiles(reader), &round.findings)
		round.files.Vars = variable.New(variables)
		changed := round.recheckChoices()
		if changed == nil {
			findings.Append(&round.findings)
			return round.files
		}
		chosen := round.fingerprintChoices()
		switch {
		case slices.Contains(earlierRounds, chosen):
			findings.Add(finding.IncludeCycle, changed.Pos(),
				"a variable chooses which file is included here, and that file changes the variable").
				Hint("set the variable outside the files that it chooses between, or with --var")
		case len(earlierRounds) == maxRounds:
			findings.Add(finding.LimitExceeded, changed.Pos(),
				"more than the limit of %d files each set a variable that chooses the next", maxRounds)
		default:
			earlierRounds = append(earlierRounds, chosen)
			continue
		}
		round.files.Complete = false
		return round.files
	}
}

// choice is a listing that has variables or conditions, with the file names that it gave in one round.
type choice struct {
	Listing
	names []spec.Located[string]
}

// recheckChoices expands each choice again, now with the variables of the files that the walk found, and reports
// any fault in the names. It returns the value of the first listing that now names other files, or nil.
func (w *walk) recheckChoices() *yamldoc.Node {
	for _, chosen := range w.choices {
		before := w.findings.Len()
		names := spec.FileNames(chosen.Holder, chosen.Key, w.files.Vars, &w.findings)
		if !slices.EqualFunc(names, chosen.names, func(a, b spec.Located[string]) bool { return a.Value == b.Value }) {
			return chosen.Holder.Get(chosen.Key)
		}
		// A faulty include loses one file, and the others can be checked. A faulty list of specs may lose them all.
		hasFault := w.findings.Len() > before
		if hasFault && chosen.Key != spec.IncludeKey {
			w.files.Complete = false
		}
	}
	return nil
}

// fingerprintChoices returns a text that is equal for two rounds which chose the same files.
func (w *walk) fingerprintChoices() string {
	var text strings.Builder
	for _, chosen := range w.choices {
		for _, name := range chosen.names {
			text.WriteString(name.Value + "\x00")
		}
		text.WriteString("\x00")
	}
	return text.String()
}
