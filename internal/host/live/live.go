// Package live is the node that this process runs on. It implements host.Node, and decides nothing.
package live
