// Package live is the node that this process runs on. It looks and acts for package host, and decides nothing.
package live
