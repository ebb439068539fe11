package shell

import (
	"errors"
	"path"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// Unknown stands in a word for a part that only the running script knows.
const Unknown = "$?"

// Call is a simple command of a script.
type Call struct {
	// Words are the program and its arguments, unquoted. There may be none.
	Words []string
	// Outputs are the files that it is redirected to.
	Outputs []string
	Line    int
	// Guarded says that it may not run, or that the script expects it to fail.
	Guarded bool
}

// Script is what a script does, as far as its text tells.
type Script struct {
	Calls []Call
	// Variables are those that it sets.
	Variables []string
	Functions []string
}

// SyntaxError is a fault that makes bash give up on a script.
type SyntaxError struct {
	Line int
	Text string
}

// Interpreter returns the program that the first line of a file names, and the one that it names through env.
func Interpreter(text string) (program, throughEnv string) {
	line, _, _ := strings.Cut(text[:min(len(text), 256)], "\n")
	words := strings.FieldsFunc(strings.TrimPrefix(line, "#!"), func(r rune) bool { return r == ' ' || r == '\t' })
	if !strings.HasPrefix(line, "#!") || len(words) == 0 {
		return "", ""
	}
	if path.Base(words[0]) == "env" {
		if i := slices.IndexFunc(words[1:], func(word string) bool {
			return word[0] != '-' &&
				!strings.Contains(word, "=")
		}); i >= 0 {
			return words[0], words[1+i]
		}
	}
	return words[0], ""
}

// IsShell reports whether a program is bash, which sh also is on every target.
func IsShell(program string) bool { return path.Base(program) == "sh" || path.Base(program) == "bash" }

// These bound the parser's recursion. A larger script is a program of its own, or carries an archive.
const (
	maxSize    = 256 << 10
	maxNesting = 1000
)

// nesting estimates how deep a script's brackets and blocks go.
func nesting(text string) (deepest int) {
	depth := 0
	for word := range strings.FieldsFuncSeq(text, func(r rune) bool { return r <= ' ' || r == ';' }) {
		switch word {
		case "if", "while", "until", "for", "case":
			depth++
		case "fi", "done", "esac":
			depth--
		}
		deepest = max(deepest, depth+strings.Count(word, "(")+strings.Count(word, "{"))
		depth = max(0, depth+strings.Count(word, "(")+strings.Count(word, "{")-strings.Count(word,
			")")-strings.Count(word, "}"))
	}
	return deepest
}

// Parse reads a bash script. One past the limits counts as empty.
// Where it cannot, it returns what came before, and the fault if bash would find one too.
func Parse(text string) (*Script, *SyntaxError) {
	script, ended := new(Script), false
	if len(text) > maxSize || nesting(text) > maxNesting {
		return script, nil
	}
	for statement, err := range syntax.NewParser(syntax.Variant(syntax.LangBash)).StmtsSeq(strings.NewReader(text)) {
		if err != nil {
			// Bash never reads what follows the script's end, such as an archive.
			if fault := new(syntax.ParseError); errors.As(err, fault) && !ended && isFatal(fault.Text) {
				return script, &SyntaxError{int(fault.Pos.Line()), fault.Text}
			}
			return script, nil
		}
		script.add(statement, false)
		if call, ok := statement.Cmd.(*syntax.CallExpr); ok && len(call.Args) > 0 {
			ended = ended || call.Args[0].Lit() == "exit" || call.Args[0].Lit() == "exec" && len(call.Args) > 1
		}
	}
	return script, nil
}

// isFatal tells the faults of the grammar from those that bash finds only when it expands a word, or never.
func isFatal(message string) bool {
	has := func(parts ...string) bool {
		return slices.ContainsFunc(parts, func(part string) bool { return strings.Contains(message, part) })
	}
	return has("can only be used", "must end with", "must be followed by `", "must be followed by a statement",
		"must be followed by a word", "without closing quote `\"`", "without closing quote `'`", "without matching",
		"can only immediately follow", "can only contain words", "statements must be separated") &&
		!has("`$((`", "`((`", "`${`", "`[`", "`$[`", "`` ` ``", "\"`\"")
}

func (s *Script) add(root syntax.Node, guarded bool) {
	syntax.Walk(root, func(node syntax.Node) bool {
		switch node := node.(type) {
		case *syntax.Stmt:
			s.addCall(node, guarded || node.Negated)
		case *syntax.Assign:
			if node.Name != nil {
				s.Variables = append(s.Variables, node.Name.Value)
			}
		case *syntax.WordIter:
			s.Variables = append(s.Variables, node.Name.Value)
		case *syntax.BinaryCmd:
			if !guarded && (node.Op == syntax.OrStmt || node.Op == syntax.AndStmt && isTest(node.X)) {
				s.add(node, true)
				return false
			}
		case *syntax.FuncDecl:
			if node.Name != nil {
				s.Functions = append(s.Functions, node.Name.Value)
			}
			s.add(node.Body, true)
			return false
		case *syntax.IfClause, *syntax.CaseClause, *syntax.WhileClause:
			if !guarded {
				s.add(node, true)
				return false
			}
		}
		return true
	})
}

// isTest reports whether a statement only asks a question, so that what follows it after && may not run.
func isTest(statement *syntax.Stmt) bool {
	switch command := statement.Cmd.(type) {
	case *syntax.BinaryCmd:
		return isTest(command.X) || isTest(command.Y)
	case *syntax.CallExpr:
		return len(command.Args) > 0 &&
			slices.Contains([]string{"[", "test", "command", "which", "type", "hash", "grep"}, command.Args[0].Lit())
	}
	return true
}

func (s *Script) addCall(statement *syntax.Stmt, guarded bool) {
	call := Call{Line: int(statement.Pos().Line()), Guarded: guarded}
	if command, ok := statement.Cmd.(*syntax.CallExpr); ok {
		for _, word := range command.Args {
			call.Words = append(call.Words, unquote(word.Parts, false))
		}
	}
	if len(call.Words) > 0 && call.Words[0] == "read" {
		s.Variables = append(s.Variables, call.Words[1:]...)
	}
	for _, redirect := range statement.Redirs {
		if slices.Contains([]syntax.RedirOperator{syntax.RdrOut, syntax.AppOut, syntax.RdrAll, syntax.AppAll},
			redirect.Op) {
			call.Outputs = append(call.Outputs, unquote(redirect.Word.Parts, false))
		}
	}
	if len(call.Words)+len(call.Outputs) > 0 {
		s.Calls = append(s.Calls, call)
	}
}

func unquote(parts []syntax.WordPart, inQuotes bool) string {
	var text strings.Builder
	for _, part := range parts {
		switch part := part.(type) {
		case *syntax.Lit:
			if i := strings.IndexAny(part.Value, map[bool]string{false: `\*?{`, true: `\`}[inQuotes]); i >= 0 {
				text.WriteString(part.Value[:i] + Unknown)
			} else {
				text.WriteString(part.Value)
			}
		case *syntax.SglQuoted:
			text.WriteString(part.Value)
		case *syntax.DblQuoted:
			text.WriteString(unquote(part.Parts, true))
		default:
			text.WriteString(Unknown)
		}
	}
	return text.String()
}
