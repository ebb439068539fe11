// Package host holds what the packages that work on a running node share: how to look at a node (Observer), how to
// change it (Node and its operations), and what it should have (Wanted).
//
// The work is done in the packages below it:
//
//   - inspect compares a node with what is wanted, and returns the result as types.
//   - verify words that result as a list of checks.
//   - apply turns that result into operations, and has the node do them.
//   - live is the machine that this process runs on. No other package here touches the real system.
//   - snapshot records the facts of a node, so that a config can be rendered for it elsewhere.
package host
