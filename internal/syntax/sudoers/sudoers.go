// Package sudoers checks the rules of sudoers(5), as far as their first command.
package sudoers

import (
	"slices"
	"strings"

	"github.com/fcos-prep/fcos-prep/internal/syntax/lazyregexp"
)

// Problem is a reason for which sudo cannot parse a rule.
type Problem uint8

// The problems, in the order of a rule's parts.
const (
	NoUserAndHost Problem = iota + 1
	UnclosedParenthesis
	UnopenedParenthesis
	UnknownTag
	TagWithoutColon
	NoCommand
	InvalidCommand
)

// Fault is the first problem of a rule.
type Fault struct {
	Problem Problem
	// Word is the tag or command at fault, where the problem is about one.
	Word string
}

// Tags returns the words that may stand before a command, with a colon after each.
func Tags() []string {
	return []string{
		"NOPASSWD", "PASSWD", "NOEXEC", "EXEC", "SETENV", "NOSETENV", "LOG_INPUT", "NOLOG_INPUT", "LOG_OUTPUT",
		"NOLOG_OUTPUT", "MAIL", "NOMAIL", "FOLLOW", "NOFOLLOW", "INTERCEPT", "NOINTERCEPT",
	}
}

var (
	// rule matches the users and the hosts of a rule. Its group is the text after the =.
	rule       = lazyregexp.New(`^` + nameList + `\s+` + nameList + `\s*=\s*(.*)$`)
	leadingTag = lazyregexp.New(`^([A-Za-z_]+)\s*:\s*`)
)

const (
	// listedName matches a user or host, which may be negated, quoted or escaped.
	listedName = `(?:!\s*)*(?:"[^"]*"|(?:\\.|[^\s,=()\\])+)`
	nameList   = listedName + `(?:\s*,\s*` + listedName + `)*`
)

// CheckLine returns the fault of a line, or nil. The line is no comment, and has its continued lines joined to it.
//
// A rule reads USERS HOSTS=(RUN-AS) TAG: COMMAND. It is judged only up to its first command, since what follows may
// be that command's arguments. Defaults, aliases and includes are not judged.
func CheckLine(line string) *Fault {
	if !isRule(line) {
		return nil
	}
	match := rule.FindStringSubmatch(line)
	if match == nil {
		return &Fault{Problem: NoUserAndHost}
	}
	rest := match[1]
	if strings.HasPrefix(rest, "(") {
		var isClosed bool
		if _, rest, isClosed = strings.Cut(rest, ")"); !isClosed {
			return &Fault{Problem: UnclosedParenthesis}
		}
	}
	rest = strings.TrimSpace(rest)
	for tag := leadingTag.FindStringSubmatch(rest); tag != nil; tag = leadingTag.FindStringSubmatch(rest) {
		if !slices.Contains(Tags(), tag[1]) {
			// After a command, a colon starts the rules for other hosts.
			if strings.Contains(rest, "=") {
				return nil
			}
			return &Fault{UnknownTag, tag[1]}
		}
		rest = rest[len(tag[0]):]
	}
	return checkFirstCommand(rest)
}

func isRule(line string) bool {
	words := strings.Fields(line)
	return len(words) > 0 && !strings.HasPrefix(words[0], "Defaults") && !strings.HasSuffix(words[0], "_Alias") &&
		!strings.HasPrefix(words[0], "@include")
}

func checkFirstCommand(commands string) *Fault {
	command, _, _ := strings.Cut(strings.TrimLeft(commands, "! "), ",")
	words := strings.Fields(command)
	switch {
	case len(words) == 0:
		return &Fault{Problem: NoCommand}
	case slices.Contains(Tags(), strings.TrimSuffix(words[0], ";")):
		return &Fault{TagWithoutColon, words[0]}
	case words[0] == "ALL)":
		return &Fault{Problem: UnopenedParenthesis}
	case !mayStartCommand(words[0]):
		return &Fault{InvalidCommand, words[0]}
	}
	return nil
}

// mayStartCommand reports whether sudo takes a word as the start of a rule's command.
func mayStartCommand(word string) bool {
	isPathOrPattern := strings.ContainsAny(word[:1], "/^")
	isOptionOrDigest := strings.ContainsAny(word, "=:")
	isAlias := word == strings.ToUpper(word)
	isBuiltIn := word == "sudoedit" || word == "list"
	return isPathOrPattern || isOptionOrDigest || isAlias || isBuiltIn
}
