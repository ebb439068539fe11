package expression

import (
	"errors"
	"strconv"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/zclconf/go-cty/cty"
)

// FaultKind says which finding a fault deserves.
type FaultKind uint8

// The kinds of fault.
const (
	// Malformed text is no expression.
	Malformed FaultKind = iota
	// UndefinedVariable says that the evaluation reached a name without a value. Fault.Variable has the name.
	UndefinedVariable
	// Failed is any other fault of the evaluation, such as a wrong type or a missing key.
	Failed
	// PastLimit says that the expression is too long or too deep, or that the config's expressions take too much work.
	PastLimit
)

// Fault is why an expression has no value. Its texts never show a secret.
type Fault struct {
	Kind FaultKind
	// Offset is the place of the fault in bytes, from the first byte after the ${.
	Offset        int
	Message, Hint string
	Variable      string
}

// problem is a fault on its way through the library. It is worded only at the end, as try may drop thousands.
type problem struct {
	cause error
	// isSecret says that a secret may have gone into the failing part.
	isSecret bool
}

// fail returns the result of a part that has no value.
func (e *Evaluator) fail(place hcl.Range, cause error) (cty.Value, hcl.Diagnostics) {
	e.spend(faultSteps)
	found := &problem{cause: cause, isSecret: max(e.touched, e.loopSecrecy) > Public}
	return cty.DynamicVal, hcl.Diagnostics{{Severity: hcl.DiagError, Subject: &place, Extra: found}}
}

// reworded turns a diagnostic of the library's into a problem of ours, as the library's own text may quote any value.
func (e *Evaluator) reworded(first *hcl.Diagnostic) hcl.Diagnostics {
	if _, isOurs := first.Extra.(*problem); isOurs {
		return hcl.Diagnostics{first}
	}
	e.spend(len(first.Detail))
	var cause error
	switch first.Summary {
	case "Duplicate object key":
		_, rest, _ := strings.Cut(first.Detail, "the key ")
		key, _ := strconv.QuotedPrefix(rest)
		cause = duplicateKey(key)
	case "Ambiguous attribute key":
		cause = hinted{"a key with a dot is unclear", "put it in quotes, or in parentheses to use its value"}
	case "Operation failed":
		cause = plainError("this operation has no result")
	case "Splat of null value":
		cause = plainError("[*] needs a list, not null")
	case "Invalid nested splat expressions":
		cause = hinted{"the results of [*] have several types", "use for"}
	default:
		cause = plainError(plainWords(first.Summary))
	}
	_, problems := e.fail(*first.Subject, cause)
	return problems
}

// wordingSteps is the price of wording a problem. The hint for a missing key compares it with all the keys.
func (p *problem) wordingSteps() int {
	cause := p.cause
	if call, isCall := errors.AsType[failedCall](cause); isCall {
		cause = call.cause
	}
	if missing, isMissing := errors.AsType[missingKey](cause); isMissing && missing.entries.IsKnown() {
		return times(missing.entries.LengthInt(), callSteps+min(len(missing.key), longestCompared))
	}
	return faultSteps
}

// fault words a problem.
func (p *problem) fault(offset int) *Fault {
	fault := &Fault{Kind: Failed, Offset: offset}
	if undefined, isUndefined := errors.AsType[undefinedVariable](p.cause); isUndefined {
		fault.Kind = UndefinedVariable
		fault.Variable = undefined.path.RootName()
	}
	fault.Message, fault.Hint = wordsFor(p.cause, p.isSecret)
	return fault
}

func quoted(text string) string { return strconv.Quote(clipped(text)) }

// clipped keeps a message short, whatever it quotes.
func clipped(text string) string {
	const longest = 160
	if len(text) <= longest {
		return text
	}
	return strings.ToValidUTF8(text[:longest], "") + "…"
}

// plainWords puts one of the library's messages into the manual's words. It leaves what is in quotes alone.
func plainWords(message string) string {
	ourWords := strings.NewReplacer("an object", "a map", "object", "map", "tuple", "list", "a string", "a text",
		"string", "text", "an element", "an item", "element", "item", "error parsing regexp: ", "", "\n", " ")
	pieces := strings.Split(strings.TrimSuffix(message, "."), `"`)
	for i := 0; i < len(pieces); i += 2 {
		pieces[i] = ourWords.Replace(pieces[i])
	}
	plain := strings.Join(pieces, `"`)
	// A first word in capitals, such as JSON, keeps them.
	if len(plain) > 1 && plain[1] >= 'a' {
		return strings.ToLower(plain[:1]) + plain[1:]
	}
	return plain
}
