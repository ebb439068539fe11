package expression

import (
	"regexp"
	"regexp/syntax"
	"strings"
	"unicode/utf8"

	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/function/stdlib"
)

func regex(in input) (cty.Value, error) {
	pattern, err := in.compile(in.text(0))
	if err != nil {
		return cty.NilVal, inArgument(0, err)
	}
	in.spend(2*pattern.compileSteps + times(len(in.text(1)), pattern.runeSteps))
	in.spendOnCopies(in.text(1), pattern.NumSubexp())
	return stdlib.RegexFunc.Call(in.args)
}

func regexAll(in input) (cty.Value, error) {
	pattern, err := in.compile(in.text(0))
	if err != nil {
		return cty.NilVal, inArgument(0, err)
	}
	matches := in.spendOnMatches(pattern, in.text(1))
	in.spend(2*pattern.compileSteps + times(matches, itemSteps*(1+pattern.NumSubexp())+textSteps(in.text(0))))
	in.spendOnCopies(in.text(1), pattern.NumSubexp())
	return stdlib.RegexAllFunc.Call(in.args)
}

func regexReplace(in input, source string) (cty.Value, error) {
	pattern, err := in.compile(source)
	if err != nil {
		return cty.NilVal, inArgument(1, err)
	}
	replacement := in.text(2)
	references := strings.Count(replacement, "$")
	matches := in.spendOnMatches(pattern, in.text(0))
	in.spend(times(matches, times(references, 1+pattern.NumSubexp()/8)))
	in.spendOnCopies(replacement, matches)
	in.spendOnCopies(in.text(0), references)
	return cty.StringVal(pattern.ReplaceAllString(in.text(0), replacement)), nil
}

// pattern is a regular expression with its prices.
type pattern struct {
	*regexp.Regexp
	// afterRune matches any character and then the expression. A search that starts one character early thus sees
	// what comes before a match, as ^ and \b need.
	afterRune *regexp.Regexp
	// compileSteps is the price of compiling the expression, which the library's functions do again on each call.
	compileSteps int
	// runeSteps is the price of each character that a search reads.
	runeSteps int
}

func (e *Evaluator) compile(source string) (*pattern, error) {
	if known := e.patterns[source]; known != nil {
		return known, nil
	}
	parseSteps := parsingSteps(source)
	e.spend(times(parseSteps, 4))
	tree, err := syntax.Parse(source, syntax.Perl)
	if err != nil {
		return nil, err
	}
	size := programSize(tree)
	compiled := &pattern{compileSteps: parseSteps + times(size, 3), runeSteps: 1 + times(size, 8+tree.MaxCap())/32}
	e.spend(times(compiled.compileSteps, 2))
	if compiled.Regexp, err = regexp.Compile(source); err != nil {
		return nil, err
	}
	if compiled.afterRune, err = regexp.Compile("(?s:.)(?:" + source + ")"); err != nil {
		// A \Q without an \E has taken the last parenthesis as text.
		if compiled.afterRune, err = regexp.Compile("(?s:.)(?:" + source + `\E)`); err != nil {
			return nil, err
		}
	}
	if e.patterns == nil {
		e.patterns = map[string]*pattern{}
	}
	e.patterns[source] = compiled
	return compiled, nil
}

// parsingSteps knows what is slow to parse: a class such as \pL, and a range beyond ASCII when case is ignored.
func parsingSteps(source string) int {
	const classSteps = 1000
	const foldedRangeSteps = 40_000
	steps := times(len(source), 3) + times(strings.Count(strings.ToLower(source), `\p`), classSteps)
	isBeyondASCII := strings.Contains(source, `\x{`) || utf8.RuneCountInString(source) < len(source)
	if isBeyondASCII && strings.Contains(source, "(?") {
		steps += times(strings.Count(source, "-"), foldedRangeSteps)
	}
	return steps
}

// programSize estimates the instructions that an expression compiles to.
func programSize(tree *syntax.Regexp) int {
	size := 1
	if tree.Op == syntax.OpLiteral {
		size = len(tree.Rune)
	}
	for _, inner := range tree.Sub {
		size = min(size+programSize(inner), anyNumber/2)
	}
	return times(size, max(1, tree.Min, tree.Max))
}

// spendOnMatches pays for finding all matches, and returns about how many there are.
//
// Each search may read to the end of the text, as for a*b|a, but few do. So this is a trial run, which pays for each
// character that it reads.
func (b *budget) spendOnMatches(pattern *pattern, text string) int {
	matches := 0
	search := pattern.Regexp
	for start := 0; ; search = pattern.afterRune {
		b.spend(itemSteps)
		match := search.FindReaderIndex(&paidReader{strings.NewReader(text[start:]), b, pattern.runeSteps})
		if match == nil {
			return matches
		}
		matches++
		// The next search starts at the last character of this match. An empty match moves on by one.
		_, lastWidth := utf8.DecodeLastRuneInString(text[start : start+match[1]])
		advance := match[1] - lastWidth
		if search == pattern.afterRune {
			_, firstWidth := utf8.DecodeRuneInString(text[start:])
			advance = max(advance, firstWidth)
		}
		start += advance
	}
}

// paidReader pays for each character that a search reads.
type paidReader struct {
	text      *strings.Reader
	budget    *budget
	runeSteps int
}

func (r *paidReader) ReadRune() (rune, int, error) {
	r.budget.spend(r.runeSteps)
	return r.text.ReadRune()
}
