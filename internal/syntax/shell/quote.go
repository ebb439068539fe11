// Package shell writes text into POSIX shell scripts.
package shell

import "strings"

// Quote returns text as one word that the shell does not interpret.
func Quote(text string) string {
	if text != "" && strings.Trim(text, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-./") == "" {
		return text
	}
	return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'"
}

// Unquote returns the words of a line that was made of quoted ones, with spaces between them.
func Unquote(line string) (words []string) {
	var word []byte
	isQuoted := false
	for i := 0; i <= len(line); i++ {
		switch {
		case i == len(line), line[i] == ' ' && !isQuoted:
			words, word = append(words, string(word)), nil
		case line[i] == '\'':
			isQuoted = !isQuoted
		case line[i] == '\\' && !isQuoted && i+1 < len(line):
			i++
			fallthrough
		default:
			word = append(word, line[i])
		}
	}
	return words
}
