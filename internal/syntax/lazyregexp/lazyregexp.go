// Package lazyregexp has regular expressions that are compiled on their first use. fcos-prep has about a hundred,
// and a run needs only a few of them.
package lazyregexp

import (
	"regexp"
	"sync"
)

// Regexp is a regular expression. Several goroutines may use it at once.
type Regexp struct {
	expression string
	once       sync.Once
	regexp     *regexp.Regexp
}

// New returns a Regexp without compiling it. If the expression is invalid, its first use panics.
func New(expression string) *Regexp { return &Regexp{expression: expression} }

func (r *Regexp) compiled() *regexp.Regexp {
	r.once.Do(func() { r.regexp = regexp.MustCompile(r.expression) })
	return r.regexp
}

// MatchString calls [regexp.Regexp.MatchString].
func (r *Regexp) MatchString(text string) bool {
	return r.compiled().MatchString(text)
}

// FindString calls [regexp.Regexp.FindString].
func (r *Regexp) FindString(text string) string {
	return r.compiled().FindString(text)
}

// FindStringIndex calls [regexp.Regexp.FindStringIndex].
func (r *Regexp) FindStringIndex(text string) []int {
	return r.compiled().FindStringIndex(text)
}

// FindStringSubmatch calls [regexp.Regexp.FindStringSubmatch].
func (r *Regexp) FindStringSubmatch(text string) []string {
	return r.compiled().FindStringSubmatch(text)
}

// FindStringSubmatchIndex calls [regexp.Regexp.FindStringSubmatchIndex].
func (r *Regexp) FindStringSubmatchIndex(text string) []int {
	return r.compiled().FindStringSubmatchIndex(text)
}

// FindAllString calls [regexp.Regexp.FindAllString].
func (r *Regexp) FindAllString(text string, most int) []string {
	return r.compiled().FindAllString(text, most)
}

// FindAllStringIndex calls [regexp.Regexp.FindAllStringIndex].
func (r *Regexp) FindAllStringIndex(text string, most int) [][]int {
	return r.compiled().FindAllStringIndex(text, most)
}

// FindAllStringSubmatch calls [regexp.Regexp.FindAllStringSubmatch].
func (r *Regexp) FindAllStringSubmatch(text string, most int) [][]string {
	return r.compiled().FindAllStringSubmatch(text, most)
}

// FindAllStringSubmatchIndex calls [regexp.Regexp.FindAllStringSubmatchIndex].
func (r *Regexp) FindAllStringSubmatchIndex(text string, most int) [][]int {
	return r.compiled().FindAllStringSubmatchIndex(text, most)
}

// ReplaceAllString calls [regexp.Regexp.ReplaceAllString].
func (r *Regexp) ReplaceAllString(text, replacement string) string {
	return r.compiled().ReplaceAllString(text, replacement)
}

// ReplaceAllStringFunc calls [regexp.Regexp.ReplaceAllStringFunc].
func (r *Regexp) ReplaceAllStringFunc(text string, replace func(string) string) string {
	return r.compiled().ReplaceAllStringFunc(text, replace)
}

// Split calls [regexp.Regexp.Split].
func (r *Regexp) Split(text string, most int) []string {
	return r.compiled().Split(text, most)
}
