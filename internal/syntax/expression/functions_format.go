package expression

import (
	"iter"
	"strconv"
	"strings"
	"unicode"

	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/function/stdlib"
)

func format(in input) (cty.Value, error) {
	args := quickToPrintAll(in.args)
	in.spendOnFormat(in.text(0), func(position int) cty.Value { return args[position] }, len(args))
	return stdlib.FormatFunc.Call(args)
}

// formatList uses the format once for each item of its lists. An argument that is no list goes into every round.
func formatList(in input) (cty.Value, error) {
	args := quickToPrintAll(in.args)
	lists := make([][]cty.Value, len(args))
	rounds := 1
	for i, arg := range args {
		if kindOf(arg) == List {
			lists[i] = arg.AsValueSlice()
			rounds = max(rounds, len(lists[i]))
		}
	}
	for round := range rounds {
		for i, list := range lists {
			if list == nil {
				in.spend(in.prepared[i].steps)
			}
		}
		in.spendOnFormat(in.text(0), func(position int) cty.Value {
			if round < len(lists[position]) {
				return lists[position][round]
			}
			return args[position]
		}, len(args))
	}
	return stdlib.FormatListFunc.Call(args)
}

func quickToPrintAll(args []cty.Value) []cty.Value {
	quick := make([]cty.Value, len(args))
	for i, arg := range args {
		quick[i] = quickToPrint(arg)
	}
	return quick
}

// spendOnFormat pays for one use of a format: for its widths, and for an argument each time that it is printed.
// The format itself is the argument at position 0.
func (b *budget) spendOnFormat(format string, argument func(position int) cty.Value, arguments int) {
	b.spend(len(format) / 4)
	for verb := range verbsOf(format) {
		b.spend(callSteps/2 + verb.width/4)
		if verb.position < 1 || verb.position >= arguments {
			continue
		}
		value := argument(verb.position)
		if strings.ContainsRune("bdoxXeEfgG", verb.letter) && kindOf(value) == Text {
			// This refuses a text such as "1e99999999". The library reports one that is no number.
			if number, err := b.toPrimitive(value, cty.Number); err == nil {
				value = number
			}
		}
		steps := b.survey(value).steps
		if isPlain := verb.width == 0 && strings.ContainsRune("sd", verb.letter); !isPlain {
			b.spend(times(steps, 4))
		}
	}
}

// verb is what the price of a verb such as %-8.2[1]f depends on.
type verb struct {
	letter   rune
	position int
	// width is the sum of the width and the precision.
	width int
}

// verbsOf yields the verbs of a format. It does not validate them, which the library does.
func verbsOf(format string) iter.Seq[verb] {
	return func(yield func(verb) bool) {
		position := 1
		for {
			_, rest, _ := strings.Cut(format, "%")
			end := strings.IndexFunc(rest, func(r rune) bool { return !strings.ContainsRune("0123456789#+- .[]", r) })
			if end < 0 {
				return
			}
			format = rest[end+1:]
			if rest[end] == '%' {
				continue
			}
			sizes, index, hasIndex := strings.Cut(rest[:end], "[")
			if hasIndex {
				position = sumOfNumbers(index)
			}
			if !yield(verb{letter: rune(rest[end]), position: position, width: sumOfNumbers(sizes)}) {
				return
			}
			position++
		}
	}
}

// sumOfNumbers adds up the runs of digits in a text: "-8.2" gives 10.
func sumOfNumbers(text string) int {
	sum := 0
	for digits := range strings.FieldsFuncSeq(text, func(r rune) bool { return !unicode.IsDigit(r) }) {
		// For too many digits, this gives the largest number.
		number, _ := strconv.Atoi(digits)
		sum = min(sum+min(number, anyNumber/2), anyNumber)
	}
	return sum
}
