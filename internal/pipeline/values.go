package pipeline

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/fcos-prep/fcos-prep/internal/input/expand"
	"github.com/fcos-prep/fcos-prep/internal/syntax/lazyregexp"
	"github.com/fcos-prep/fcos-prep/internal/syntax/yamldoc"
	"github.com/fcos-prep/fcos-prep/pkg/diag"
)

// usesByLine has the values that were put into each line of a template, each once. A line of a repeated item has
// the values of all its copies.
type usesByLine map[diag.Position][]expand.Use

func lineOf(at diag.Position) diag.Position { return diag.Position{File: at.File, Line: at.Line} }

func (r *run) usesByLine() usesByLine {
	type valueOnLine struct {
		source, value string
		line          diag.Position
	}
	byLine := usesByLine{}
	seen := map[valueOnLine]bool{}
	for _, use := range r.uses {
		if key := (valueOnLine{use.Source, use.Value, lineOf(use.At.InFile())}); !seen[key] {
			seen[key] = true
			byLine[key.line] = append(byLine[key.line], use)
		}
	}
	return byLine
}

// quotation matches a text that a message quotes with %q.
var quotation = lazyregexp.New(`"(?:[^"\\]|\\.)*"`)

// hideUninvolvedValues keeps a finding from printing a variable's value that is not the fault, as it may be a secret.
//
// A message quotes what is wrong. Where that is one word, such as a path, a value in it is the fault and stays.
// Where it is several words, such as a whole line, each value in it gives way to its ${name}.
func hideUninvolvedValues(found *diag.Finding, byLine usesByLine) {
	uses := byLine[lineOf(found.Position)]
	for _, note := range found.Related {
		uses = slices.Concat(uses, byLine[lineOf(note.Position)])
	}
	if len(uses) == 0 {
		return
	}
	rewrite := func(message string) string {
		return quotation.ReplaceAllStringFunc(message, func(quoted string) string {
			text, err := strconv.Unquote(quoted)
			isValue := slices.ContainsFunc(uses, func(use expand.Use) bool {
				return yamldoc.Abbreviate(use.Value) == text
			})
			if err != nil || isValue || !strings.ContainsFunc(text, unicode.IsSpace) {
				return quoted
			}
			return strconv.Quote(withVariableNames(text, uses))
		})
	}
	found.Message = rewrite(found.Message)
	found.Hint = rewrite(found.Hint)
	for i := range found.Related {
		found.Related[i].Message = rewrite(found.Related[i].Message)
	}
}

// withVariableNames replaces each value in a text by its ${name}. That includes a value that "..." has cut short.
func withVariableNames(text string, uses []expand.Use) string {
	const shortest = 3 // a shorter value is found in any text
	text, isCut := strings.CutSuffix(text, "...")
	var named strings.Builder
	for text != "" {
		var longest expand.Use
		for _, use := range uses {
			isThere := strings.HasPrefix(text, use.Value) || (isCut && strings.HasPrefix(use.Value, text))
			if isThere && len(use.Value) >= shortest && len(use.Value) > len(longest.Value) {
				longest = use
			}
		}
		if longest.Source == "" {
			named.WriteByte(text[0])
			text = text[1:]
		} else {
			named.WriteString(spelling(longest))
			text = text[min(len(longest.Value), len(text)):]
		}
	}
	if isCut {
		named.WriteString("...")
	}
	return named.String()
}

// spelling returns the ${…} of a use, on one short line.
func spelling(use expand.Use) string {
	return "${" + yamldoc.Abbreviate(strings.Join(strings.Fields(use.Source), " ")) + "}"
}

// noteVariables names the variables on a finding's line. It gives only a value that the message shows as the fault.
// An expression, which has no definition to point to, gets a note only for such a value.
func (r *run) noteVariables(found *diag.Finding, byLine usesByLine) {
	// A line with more variables is a list of them, and the finding quotes the one at fault.
	const mostNotes = 5
	var sources []string
	notes := map[string]diag.Note{}
	for _, use := range byLine[lineOf(found.Position)] {
		_, hasNote := notes[use.Source]
		note := diag.Note{Position: cmp.Or(r.files.Vars.DefinedAt(use.Variable).InFile(), found.Position)}
		value := yamldoc.Abbreviate(use.Value)
		switch isFault := !use.IsSecret && hasWord(found.Message, value); {
		case isFault && use.IsItem:
			note.Message = spelling(use) + " has " + strconv.Quote(value)
		case isFault:
			note.Message = spelling(use) + " is " + strconv.Quote(value)
		case !hasNote && use.IsName():
			note.Message = spelling(use) + " is used on that line"
		default:
			continue
		}
		if !hasNote {
			sources = append(sources, use.Source)
		}
		notes[use.Source] = note
	}
	for _, source := range sources[:min(len(sources), mostNotes)] {
		found.Related = append(found.Related, notes[source])
	}
}

// hasWord reports whether a word stands in a text with no letter or digit next to it.
func hasWord(text, word string) bool {
	isWordPart := func(r rune) bool { return unicode.IsLetter(r) || unicode.IsDigit(r) }
	if word == "" {
		return false
	}
	for from := 0; ; {
		distance := strings.Index(text[from:], word)
		if distance < 0 {
			return false
		}
		start := from + distance
		before, _ := utf8.DecodeLastRuneInString(text[:start])
		after, _ := utf8.DecodeRuneInString(text[start+len(word):])
		if !isWordPart(before) && !isWordPart(after) {
			return true
		}
		from = start + 1
	}
}
