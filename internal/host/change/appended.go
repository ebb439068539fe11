package change

import (
	"slices"
	"strings"
)

// appendedFile is the text of a file that a config has appended to, and that others may have added to since.
type appendedFile struct {
	text string
	// vendorText is the text that the file starts out with. It may happen to hold an appended text too.
	vendorText string
	// known are the appends of the old config and of the new one.
	known []string
}

// replace swaps the old appends for the wanted ones, in place if the old ones still stand together.
// It reports whether the file had all the old ones, or all the wanted ones.
func (f *appendedFile) replace(old, wanted []string) (isIntact bool) {
	f.known = slices.Concat(old, wanted)
	block := strings.Join(old, "")
	if start := f.find(block); block != "" && start >= 0 {
		whole := strings.Join(wanted, "")
		isExtendedByHand := strings.HasPrefix(whole, block) && strings.HasPrefix(f.text[start:], whole)
		if !isExtendedByHand {
			f.text = f.text[:start] + whole + f.text[start+len(block):]
		}
		return true
	}
	isLacking := func(piece string) bool { return f.find(piece) < 0 }
	isIntact = !slices.ContainsFunc(old, isLacking) || !slices.ContainsFunc(wanted, isLacking)
	for _, piece := range old {
		if start := f.find(piece); start >= 0 && !slices.Contains(wanted, piece) {
			f.text = f.text[:start] + f.text[start+len(piece):]
		}
	}
	// A piece is not looked for among those that are added with it, which may repeat it.
	var added string
	for _, piece := range wanted {
		if isLacking(piece) {
			added += piece
		}
	}
	// Ignition would go on in the vendor's last line, but someone's own unfinished line must not swallow the append.
	if added != "" && !f.mayPrecedeAppend(strings.TrimPrefix(f.text, f.vendorText)) {
		f.text += "\n"
	}
	f.text += added
	return isIntact
}

// find returns where an appended text last stands, or -1.
//
// Where the file still starts with the vendor's text, only what follows counts. A match within a longer line does not
// count, as PROXY=on in NO_PROXY=on, unless the rest of that line is another append.
func (f *appendedFile) find(piece string) int {
	from := 0
	if strings.HasPrefix(f.text, f.vendorText) {
		from = len(f.vendorText)
	}
	for end := len(f.text); end >= from; {
		start := strings.LastIndex(f.text[from:end], piece)
		if start < 0 {
			break
		}
		start += from
		if f.mayPrecedeAppend(f.text[from:start]) && f.mayFollow(piece, f.text[start+len(piece):]) {
			return start
		}
		end = start + len(piece) - 1
	}
	return -1
}

// mayPrecedeAppend reports whether an append can start after a text: the text ends a line, or ends in another append.
func (f *appendedFile) mayPrecedeAppend(before string) bool {
	endsWith := func(known string) bool { return known != "" && strings.HasSuffix(before, known) }
	return endLine(before) == before || slices.ContainsFunc(f.known, endsWith)
}

// mayFollow reports whether a piece can end before a text: a line ends there, or another append starts there.
func (f *appendedFile) mayFollow(piece, after string) bool {
	startsWith := func(known string) bool { return known != "" && strings.HasPrefix(after, known) }
	endsLine := endLine(piece) == piece || after == "" || after[0] == '\n'
	return endsLine || slices.ContainsFunc(f.known, startsWith)
}

// lineFile is a file such as /etc/group, whose lines the system's own tools add to and edit.
type lineFile struct{ place, text string }

// key returns what sets a line apart: an account's name, or else the whole line.
func (f *lineFile) key(line string) string {
	if slices.Contains([]string{"/etc/passwd", "/etc/group", "/etc/shadow", "/etc/gshadow"}, f.place) {
		line, _, _ = strings.Cut(line, ":")
	}
	return strings.TrimSpace(line)
}

func (f *lineFile) has(wanted string) bool {
	key := f.key(wanted)
	for line := range strings.Lines(f.text) {
		if f.key(line) == key {
			return true
		}
	}
	return key == ""
}

// replaceLines removes the old lines that are not wanted, unless they have been edited or must stay.
// It then adds each wanted line whose key the file lacks.
func (f *lineFile) replaceLines(old, wanted string, mustStay func(line string) bool) {
	isIn := func(text, line string) bool {
		return strings.Contains("\n"+text+"\n", "\n"+strings.TrimSuffix(line, "\n")+"\n")
	}
	var kept strings.Builder
	for line := range strings.Lines(f.text) {
		isOutgoing := f.key(line) != "" && isIn(old, line) && !isIn(wanted, line)
		if !isOutgoing || mustStay(line) {
			kept.WriteString(line)
		}
	}
	f.text = kept.String()
	for line := range strings.Lines(wanted) {
		if !f.has(line) {
			f.text = endLine(f.text) + line
		}
	}
}

// endLine adds the line end that a text's last line lacks.
func endLine(text string) string {
	if text == "" || strings.HasSuffix(text, "\n") {
		return text
	}
	return text + "\n"
}
