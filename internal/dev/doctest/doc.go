// Package doctest holds the tests that keep the manual true.
package doctest
