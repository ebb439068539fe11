// Package templates holds the text of the units, rules and scripts that
// fcos-prep generates. The files' names and contents may change in any release.
package templates

import "embed"

// FS holds the templates, in the syntax of text/template.
//
//go:embed *.tmpl
var FS embed.FS
