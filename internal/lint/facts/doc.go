// Package facts has what several families of checks need to know about a machine. What only one family needs
// belongs in that family's package.
//
// The variables are analyses, which a check must list under Requires. A function that takes a pass may use an
// analysis, and the check that calls the function must then list that analysis too. A test names any that is missing.
package facts
