package explain

import (
	"fmt"
	"slices"
	"strings"

	"github.com/fcos-prep/fcos-prep/internal/cli/report"
	"github.com/fcos-prep/fcos-prep/internal/config/secret"
	"github.com/fcos-prep/fcos-prep/internal/finding"
	"github.com/fcos-prep/fcos-prep/pkg/diag"
)

// page is an explanation that is being written. It has sections, items in them, and details below an item.
type page struct {
	sections []*section
	// secrets are hidden in every line.
	secrets secret.Set
	// itemAt is where the input has the item that is being explained.
	itemAt diag.Position
	// tasks are what the user still has to do. They come last, under "Left for you".
	tasks []string
}

type section struct {
	title string
	items []*item
	// lists finds the item that a further name is added to.
	lists map[listKey]*item
}

type listKey struct{ label, file string }

// item is one statement, or a label with a list of names.
type item struct {
	text  string
	names []string
	// file and lines are where the input has the item.
	file  string
	lines []int
	// ownDetails are true of this item alone. details are written once for neighbouring items that share them.
	ownDetails, details []string
}

// line formats one line of text, without secrets and control characters.
func (p *page) line(format string, args ...any) string {
	return report.Printable(p.secrets.ScrubAt(p.itemAt, fmt.Sprintf(format, args...)))
}

// heading starts a section. A section without items is left out.
func (p *page) heading(title string) {
	p.itemAt = diag.Position{}
	p.sections = append(p.sections, &section{title: title, lists: map[listKey]*item{}})
}

func (p *page) currentSection() *section { return p.sections[len(p.sections)-1] }

func (p *page) currentItem() *item {
	items := p.currentSection().items
	return items[len(items)-1]
}

// item adds a statement about a place of the input.
func (p *page) item(at finding.Position, format string, args ...any) {
	p.itemAt = diag.Position{File: at.File, Line: at.Line}
	current := p.currentSection()
	current.items = append(current.items, &item{text: p.line(format, args...), file: at.File, lines: []int{at.Line}})
}

// listed adds a name to the section's list with that label. Each input file has its own lists.
func (p *page) listed(at finding.Position, label, name string) {
	current := p.currentSection()
	key := listKey{label, at.File}
	if current.lists[key] == nil {
		p.item(at, "%s:", label)
		current.lists[key] = p.currentItem()
	}
	p.itemAt = diag.Position{File: at.File, Line: at.Line}
	listing := current.lists[key]
	listing.names = append(listing.names, p.line("%s", name))
	listing.lines = append(listing.lines, at.Line)
}

// detail adds a sentence to the last item. It should not name the item, so that similar items can share the sentence.
func (p *page) detail(format string, args ...any) {
	last := p.currentItem()
	last.details = append(last.details, p.line(format, args...))
}

// ownDetail adds a sentence to the last item that no other item is likely to have.
func (p *page) ownDetail(format string, args ...any) {
	last := p.currentItem()
	last.ownDetails = append(last.ownDetails, p.line(format, args...))
}

func (p *page) addTask(format string, args ...any) {
	if task := p.line(format, args...); !slices.Contains(p.tasks, task) {
		p.tasks = append(p.tasks, task)
	}
}

// text returns the sections, and then the tasks.
func (p *page) text(style report.Style) string {
	var text strings.Builder
	for _, written := range p.sections {
		if len(written.items) > 0 {
			fmt.Fprintf(&text, "\n%s\n", style.Paint(report.Bold, written.title))
			writeItems(&text, written.items, style)
		}
	}
	if len(p.tasks) > 0 {
		fmt.Fprintf(&text, "\n%s\n", style.Paint(report.Bold, "Left for you"))
	}
	for _, task := range p.tasks {
		fmt.Fprintf(&text, "  - %s\n", task)
	}
	return text.String()
}

const detailIndent = "      "

// writeItems writes the details that a run of items shares only once, after the last of them.
func writeItems(text *strings.Builder, items []*item, style report.Style) {
	runLength := 0
	for i, current := range items {
		text.WriteString(current.statement())
		if current.file != "" {
			text.WriteString("  " + style.Paint(report.Cyan, "("+report.Printable(current.source())+")"))
		}
		text.WriteString("\n")
		writeDetails(text, current.ownDetails)
		runLength++
		if i+1 < len(items) && slices.Equal(current.details, items[i+1].details) {
			continue
		}
		if runLength > 1 && len(current.details) > 0 {
			fmt.Fprintf(text, "    For each of these %d:\n", runLength)
		}
		writeDetails(text, current.details)
		runLength = 0
	}
}

func writeDetails(text *strings.Builder, details []string) {
	for _, detail := range details {
		text.WriteString(detailIndent + detail + "\n")
	}
}

// statement returns the item's text and its names. A long list goes on in further lines.
func (i *item) statement() string {
	const width = 100
	lines := []string{"  " + i.text}
	for n, name := range i.names {
		if n+1 < len(i.names) {
			name += ","
		}
		if last := len(lines) - 1; n == 0 || len(lines[last])+len(name) < width {
			lines[last] += " " + name
		} else {
			lines = append(lines, detailIndent+name)
		}
	}
	return strings.Join(lines, "\n")
}

// source returns a text such as node.yaml:3, or node.yaml:3-9 for a list.
func (i *item) source() string {
	first := finding.Position{File: i.file, Line: slices.Min(i.lines)}
	if last := slices.Max(i.lines); first.Line > 0 && last > first.Line {
		return fmt.Sprintf("%s-%d", first, last)
	}
	return first.String()
}
