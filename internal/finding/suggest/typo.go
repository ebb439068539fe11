package suggest

import "strings"

// IsTypoOf reports whether a name that users choose freely, such as a variable's, is likely a typo of another.
// It is if the two differ only in case, dashes and underscores, or by one letter that is added, lost, changed or
// swapped with the next.
//
// Names of siblings differ that little too, so these are no typos: another digit (dns1, dns2), another letter at the
// start of a word or at the end (lan_address, wan_address; disk_a, disk_b), and most changes to a short name.
func IsTypoOf(name, meant string) bool {
	const mostSeparators = 3
	if name == meant || lengthDifference(name, meant) > mostSeparators {
		return false
	}
	if fold(name) == fold(meant) {
		return true
	}
	name = strings.ToLower(name)
	meant = strings.ToLower(meant)
	start, typed, wanted := difference(name, meant)
	if strings.ContainsAny(typed+wanted, "0123456789") {
		return false
	}
	startsWord := start == 0 || strings.ContainsAny(meant[start-1:start], "_-.")
	const shortestWithSwap = 3
	const shortestWithExtraLetter = 4
	switch {
	case isSwap(typed, wanted):
		return len(meant) >= shortestWithSwap
	case len(typed)+len(wanted) == 1:
		// One letter is added or lost. Before a short word, a letter often makes another word, as in ip and vip.
		const longWord = 6
		word, _, _ := strings.Cut(meant[start:], "_")
		mayBeOtherWord := startsWord && len(word) < longWord
		return max(len(name), len(meant)) >= shortestWithExtraLetter && !mayBeOtherWord
	}
	return !startsWord && OneTypoApart(name, meant)
}

// difference returns where two texts start to differ, and what is left of each without their common start and end.
// For "gateway" and "gatewey", that is 5, "a" and "e".
func difference(a, b string) (start int, restOfA, restOfB string) {
	for start < min(len(a), len(b)) && a[start] == b[start] {
		start++
	}
	a = a[start:]
	b = b[start:]
	for a != "" && b != "" && a[len(a)-1] == b[len(b)-1] {
		a = a[:len(a)-1]
		b = b[:len(b)-1]
	}
	return start, a, b
}
