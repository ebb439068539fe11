package expression

import (
	"fmt"
	"math/big"
	"strconv"
	"strings"

	"github.com/zclconf/go-cty/cty"
)

// longestNumeral is how many bytes a text may have to be read as a number. Reading takes quadratic time.
const longestNumeral = 1000

// numeral says what a text is when it is read as a number.
type numeral uint8

const (
	validNumeral numeral = iota
	noNumeral
	outOfRange
)

func parseNumber(text string) (cty.Value, numeral) {
	number, err := cty.ParseNumberVal(text[:min(len(text), longestNumeral)])
	switch {
	case err != nil, !strings.ContainsAny(text, "0123456789"):
		// The library also reads "inf".
		return cty.NilVal, noNumeral
	case len(text) > longestNumeral, !isInRange(number.AsBigFloat()):
		return cty.NilVal, outOfRange
	}
	return number, validNumeral
}

// isInRange reports whether a number is small enough to print or add. 1e99999999 is short, but its digits are not.
func isInRange(number *big.Float) bool {
	// A decimal digit is worth 3.322 bits.
	const mostBits = MaxExponent*3322/1000 + 1
	exponent := number.MantExp(nil)
	return !number.IsInf() && -mostBits <= exponent && exponent <= mostBits
}

func refuseNumber() {
	panic(refusal{message: fmt.Sprintf("a number must lie between 1e-%d and 1e%[1]d in size, or be zero", MaxExponent)})
}

// smallInteger returns a number as an int64, if that is written just as the library writes the number.
func smallInteger(number cty.Value) (int64, bool) {
	float := number.AsBigFloat()
	integer, accuracy := float.Int64()
	isMinusZero := integer == 0 && float.Signbit()
	hasAllDigits := float.MantExp(nil) <= int(float.Prec())
	return integer, accuracy == big.Exact && !isMinusZero && hasAllDigits
}

// numberSteps is the price of printing a number. The library also prints fractions to compare them.
func numberSteps(number cty.Value) int {
	if _, isSmall := smallInteger(number); isSmall {
		return 1
	}
	exponent := number.AsBigFloat().MantExp(nil)
	return fractionSteps + 2*max(exponent, -exponent)
}

// numberText writes a number as the library does, but an integer in a fraction of the time.
func numberText(number cty.Value) string {
	if integer, isSmall := smallInteger(number); isSmall {
		return strconv.FormatInt(integer, 10)
	}
	return number.AsBigFloat().Text('f', -1)
}

// quickToPrint returns a value whose integers have 64 bits in place of 512. They print the same, and much sooner.
func quickToPrint(value cty.Value) cty.Value {
	narrowed, _ := cty.Transform(value, func(_ cty.Path, part cty.Value) (cty.Value, error) {
		if part.Type() == cty.Number && !part.IsNull() {
			if integer, isSmall := smallInteger(part); isSmall {
				return cty.NumberIntVal(integer), nil
			}
		}
		return part, nil
	})
	return narrowed
}

// wholeNumber returns an argument that must have no fraction.
func wholeNumber(args []cty.Value, position int) (*big.Int, error) {
	integer, accuracy := args[position].AsBigFloat().Int(nil)
	if accuracy != big.Exact {
		return nil, inArgument(position, mismatch{wanted: "a whole number", found: "a fraction"})
	}
	return integer, nil
}
