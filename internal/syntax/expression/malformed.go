package expression

import (
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
)

// No message here quotes the text, which may be part of a file with secrets.

const escapeHint = "write $${ to keep it as text"

func neverClosed() *Fault {
	return &Fault{Kind: Malformed, Message: "this ${ is never closed", Hint: "add the }, or " + escapeHint}
}

// isShellForm reports whether a text starts as only a shell's expansion does, such as a:-b or #a.
// A bare number counts too: ${1} is a script's argument, and nobody means the text 1 by it.
func isShellForm(source string) bool {
	const nameCharacters = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_"
	if source == "" || isDigits(source) || strings.ContainsAny(source[:1], "#@*?$") {
		return true
	}
	rest := strings.TrimLeft(strings.TrimPrefix(source, "!"), nameCharacters)
	// provider::name::function(x) is Terraform's, and a==b and a?b:c are expressions.
	if rest == source || strings.HasPrefix(rest, "==") || strings.HasPrefix(source, "provider::") {
		return false
	}
	operators := []string{":", "#", "%%", "%.", "%/", "%*", "//", "/#", "/%", "/*", "^", ",", "@", "=", "[@]"}
	return slices.ContainsFunc(operators, func(operator string) bool { return strings.HasPrefix(rest, operator) })
}

func malformedAt(token hclsyntax.Token, message, hint string) *Fault {
	return &Fault{Kind: Malformed, Offset: token.Range.Start.Byte, Message: message, Hint: hint}
}

// stripMarker returns the fault for ${~ or ~}, which in Terraform's templates strip the space beside them.
func stripMarker(token hclsyntax.Token) *Fault {
	return malformedAt(token, "a ~ cannot strip the space around ${…}", "remove the ~, and that space too")
}

// foreignToken returns the fault for a token that no expression has.
//
// The library allows comments, but a shell's ${a#x} would then be the variable a, up to a } on some later line.
func foreignToken(token hclsyntax.Token) *Fault {
	switch token.Type {
	case hclsyntax.TokenComment:
		return malformedAt(token, "an expression cannot have a comment", "remove it, or "+escapeHint)
	case hclsyntax.TokenApostrophe, hclsyntax.TokenBacktick:
		return malformedAt(token, "a text in an expression needs double quotes", `write "text", or `+escapeHint)
	case hclsyntax.TokenBitwiseOr:
		return malformedAt(token, "an expression has no filters", "call a function, as in upper(x), or write || for or")
	case hclsyntax.TokenBitwiseNot:
		if token.Range.Start.Byte == 0 {
			return stripMarker(token)
		}
		return malformedAt(token, "~ is not an operator", `to put texts together, write "${a}${b}"`)
	case hclsyntax.TokenQuotedNewline:
		return malformedAt(token, "a text in quotes must end on its line", `close it with ", or write \n`)
	}
	return nil
}

// syntaxFault words the parser's complaint. tokens end with the closing }.
func syntaxFault(problem *hcl.Diagnostic, tokens hclsyntax.Tokens) *Fault {
	closing := tokens[len(tokens)-1].Range.Start.Byte
	fault := &Fault{Kind: Malformed, Offset: min(problem.Subject.Start.Byte, closing), Hint: escapeHint}
	at := slices.IndexFunc(tokens, func(token hclsyntax.Token) bool { return token.Range.Start.Byte >= fault.Offset })
	if at > 0 && string(tokens[at-1].Bytes) == "not" {
		return malformedAt(tokens[at-1], "not is not an operator here", "write !")
	}
	if instead := operatorFor(string(tokens[at].Bytes)); instead != "" && at > 0 {
		return malformedAt(tokens[at], string(tokens[at].Bytes)+" is not an operator here", "write "+instead)
	}
	switch summary := problem.Summary; {
	case fault.Offset == closing:
		fault.Message = "the expression is not complete"
		fault.Hint = "complete it, or " + escapeHint
	case summary == "Invalid escape sequence":
		fault.Message = "this \\ starts no known escape"
		fault.Hint = `write \\ for a backslash`
	case summary == "Extra characters after expression":
		fault.Message = "the expression should end here"
		fault.Hint = "add the missing operator, or " + escapeHint
	case summary == "Invalid expression":
		fault.Message = "a value is missing here"
	case summary == "Missing argument separator", summary == "Missing item separator",
		summary == "Missing attribute separator":
		fault.Message = "a comma or a closing bracket is missing here"
		fault.Hint = ""
	case summary == "Invalid 'for' expression":
		fault.Message = "this for is malformed"
		fault.Hint = "write [for x in list : value] or {for k, v in map : key => value}"
	default:
		fault.Message = "the expression is malformed here: " + plainWords(summary)
	}
	return fault
}

// operatorFor says how to write an operator of Jinja or Python.
func operatorFor(word string) string {
	switch word {
	case "and", "&":
		return "&&"
	case "or":
		return "||"
	case "not":
		return "!"
	case "=", "is":
		return "=="
	case "in":
		return "contains(list, item)"
	case "if":
		return "condition ? a : b"
	case "**", "^":
		return "pow(a, b)"
	}
	return ""
}
