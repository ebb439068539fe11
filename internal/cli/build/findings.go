package build

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"unicode"

	"github.com/fcos-prep/fcos-prep/internal/input/load"
	"github.com/fcos-prep/fcos-prep/pkg/diag"
)

// collection keeps each finding of a build once. Jobs end in any order, and the result is that of their own.
type collection struct {
	byText    map[string]*shared
	realPaths map[string]string
}

type shared struct {
	diag.Finding
	// job is the first that has it, and rank its place among that one's.
	job, rank int
	jobs      []int
}

func newCollection() *collection { return &collection{map[string]*shared{}, map[string]string{}} }

func (c *collection) add(index int, job *Job, findings []diag.Finding) {
	for rank, found := range findings {
		if c.realPaths[found.File] == "" {
			c.realPaths[found.File] = load.RealPath(found.File)
		}
		identity := found
		identity.File = c.realPaths[found.File]
		// Where the message is the same but for the name that was put in, so is the fault.
		if job.Node != nil && slices.ContainsFunc(found.Related, func(note diag.Note) bool {
			return strings.HasPrefix(note.Message, "${") && strings.Contains(note.Message, job.Node.Name)
		}) {
			identity.Message = WithoutNodeName(found.Message, job.Node.Name)
		}
		known := c.byText[identity.String()]
		if known == nil {
			known = &shared{job: index + 1}
			c.byText[identity.String()] = known
		}
		if known.jobs = append(known.jobs, index); index < known.job {
			known.Finding, known.job, known.rank = found, index, rank
		}
	}
}

func (c *collection) findings(jobs []*Job) (all []diag.Finding) {
	for _, found := range slices.SortedFunc(maps.Values(c.byText), func(a, b *shared) int {
		return cmp.Or(a.job-b.job, a.rank-b.rank)
	}) {
		slices.Sort(found.jobs)
		for _, i := range slices.Compact(found.jobs) {
			if node := jobs[i].Node; node != nil {
				found.Nodes = append(found.Nodes, node.Name)
			}
		}
		all = append(all, found.Finding)
	}
	return all
}

// WithoutNodeName returns a text with ${node} wherever the node's name stands as a word.
func WithoutNodeName(text, name string) string {
	isLetter := func(r rune) bool { return unicode.IsLetter(r) || unicode.IsDigit(r) }
	pieces := strings.Split(text, name)
	general := pieces[0]
	for i, after := range pieces[1:] {
		if strings.TrimRightFunc(pieces[i], isLetter) == pieces[i] && strings.TrimLeftFunc(after, isLetter) == after {
			general += "${node}" + after
		} else {
			general += name + after
		}
	}
	return general
}
