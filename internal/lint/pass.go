package lint

import (
	"regexp"
	"strconv"
	"strings"
	"sync"

	"github.com/fcos-prep/fcos-prep/internal/config/ignition"
	"github.com/fcos-prep/fcos-prep/internal/emit"
	"github.com/fcos-prep/fcos-prep/internal/finding"
	"github.com/fcos-prep/fcos-prep/internal/model/machine"
	"github.com/fcos-prep/fcos-prep/internal/model/ordering"
	"github.com/fcos-prep/fcos-prep/internal/plan"
	"github.com/fcos-prep/fcos-prep/internal/syntax/yamldoc"
	"github.com/fcos-prep/fcos-prep/pkg/diag"
)

// pass is one run of the checks over a machine.
type pass struct {
	*machine.Machine
	findings *finding.List
	// code is that of the check which is running.
	code finding.Code
	// families are all the checks.
	families []family
	// results holds the value of each shared computation, under its address.
	results map[any]any
}

func newPass(m *machine.Machine, findings *finding.List) *pass {
	return &pass{Machine: m, findings: findings, families: families(), results: map[any]any{}}
}

func (p *pass) each(run func(*pass, *check)) {
	for _, f := range p.families {
		for c := range f.checks {
			p.code = c.Code
			run(p, c)
		}
	}
}

// report adds a finding with the running check's code.
func (p *pass) report(at diag.Position, format string, args ...any) *finding.Draft {
	return p.findings.Add(p.code, at, format, args...)
}

// reportAs adds a finding with the code of any check. It is for a walk that serves several: see jointly.
func (p *pass) reportAs(name diag.Code, at diag.Position, format string, args ...any) *finding.Draft {
	for _, f := range p.families {
		for c := range f.checks {
			if c.Name == name {
				return p.findings.Add(c.Code, at, format, args...)
			}
		}
	}
	panic("no check has the code " + name)
}

// jointly makes one walk the function of several checks. It runs once in a pass, and
// gives each item the code of its first fault.
func jointly(walk func(*pass)) func(*pass) {
	once := share(func(p *pass) bool {
		walk(p)
		return true
	})
	return func(p *pass) { once.of(p) }
}

// mostCompared bounds the names that an unknown one is compared with. Thousands would take quadratic time.
const mostCompared = 200

func capped[T any](items []T) []T { return items[:min(len(items), mostCompared)] }

// isPlaceholder reports whether a later step, such as envsubst or a template engine, may replace part of a text.
func isPlaceholder(text string) bool {
	return strings.ContainsAny(text, "${<_@") && placeholder().MatchString(text)
}

var placeholder = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`\$\{|\{\{|\{%|%\{|<%|\$[A-Za-z]|<[\w -]+>|__[A-Z]\w*__|@[A-Z_]+@|^[A-Z]+(_[A-Z]+)+$`)
})

// wordList splits a text into words on first use.
func wordList(text string) func() []string {
	return sync.OnceValue(func() []string { return strings.Fields(text) })
}

// quoted returns a user's text for a message.
func quoted(text string) string { return strconv.Quote(yamldoc.Abbreviate(text)) }

// shared is work that several checks need, done once in a pass.
//
// Where an item can be wrong in several ways, one shared function names its
// first fault, and each check reports the items with its own. So one cause gives one finding.
type shared[T any] struct {
	compute func(*pass) T
}

func share[T any](compute func(*pass) T) *shared[T] { return &shared[T]{compute} }

func (s *shared[T]) of(p *pass) T {
	result, done := p.results[s].(T)
	if !done {
		result = s.compute(p)
		p.results[s] = result
	}
	return result
}

func groupBy[T any, K comparable](items []T, key func(T) K) map[K][]T {
	groups := map[K][]T{}
	for _, item := range items {
		k := key(item)
		groups[k] = append(groups[k], item)
	}
	return groups
}

var boot = share(func(p *pass) *ordering.Boot { return ordering.New(p.Machine) })

// recovered is what the generated items do, also in a preview, where they count as hand-written.
var recovered = share(func(p *pass) *plan.Plan { return emit.Recover(p.Machine) })

func pathPos(entry *ignition.Entry) diag.Position { return entry.At.Near("path").Pos() }

// namePos returns the place of a unit's name, or of the path that it was made from.
func namePos(unit *machine.Unit) diag.Position { return unit.At.Near("name", "path").Pos() }

// wherePos returns the place of Where=, or of the path that Butane made it from.
func wherePos(unit *machine.Unit) diag.Position { return unit.WhereSetting().Pos() }
