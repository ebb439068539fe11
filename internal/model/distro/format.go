package distro

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"path"
	"slices"
	"strings"
	"unicode"

	"github.com/fcos-prep/fcos-prep/internal/syntax/lazyregexp"
	"github.com/fcos-prep/fcos-prep/internal/syntax/systemd"
	"github.com/fcos-prep/fcos-prep/pkg/users"
)

// FormatVersion is the format of the files that this code writes.
// Users store snapshots, so each earlier format stays readable.
const FormatVersion = 1

// Marshal returns the facts as a file, with one value on each line.
func (s *System) Marshal() ([]byte, error) {
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", " ")
	err := encoder.Encode(s)
	return text.Bytes(), err
}

// Parse reads a system's facts. Its error says what is wrong with the file, as the end of a sentence about it.
func Parse(text []byte) (*System, error) {
	system := &System{HasFacts: true}
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.DisallowUnknownFields()
	err := decoder.Decode(system)
	var syntaxErr *json.SyntaxError
	var typeErr *json.UnmarshalTypeError
	// The decoder reads on after a key or type that it does not expect, so the format is known by then.
	switch {
	case errors.Is(err, io.EOF):
		return nil, errors.New("is empty")
	case errors.Is(err, io.ErrUnexpectedEOF):
		return nil, errors.New("is cut off: it ends in the middle of its JSON")
	case errors.As(err, &syntaxErr):
		return nil, fmt.Errorf("is not valid JSON, from line %d on",
			1+bytes.Count(text[:syntaxErr.Offset-1], []byte("\n")))
	case system.Format > FormatVersion:
		return nil, fmt.Errorf("has format %d, from a newer fcos-prep; this one reads format %d", system.Format,
			FormatVersion)
	case system.Format < 1:
		return nil, errors.New("is some other JSON file: it has no format version")
	case errors.As(err, &typeErr):
		return nil, fmt.Errorf("is damaged: %s is a %s", typeErr.Field, typeErr.Value)
	case err != nil:
		return nil, fmt.Errorf("is damaged: %s", strings.TrimPrefix(err.Error(), "json: "))
	case len(bytes.TrimSpace(text[decoder.InputOffset():])) > 0:
		return nil, errors.New("has more text after its JSON")
	}
	system.findMounts()
	return system, nil
}

// IsName reports whether a text can be a name in Names: it is printable, and has no space.
func IsName(text string) bool {
	return text != "" && !strings.ContainsFunc(text, func(r rune) bool { return r == ' ' || isUnprintable(r) })
}

// IsPlace reports whether a text is a clean, absolute path that can be shown.
func IsPlace(text string) bool {
	return path.IsAbs(text) && path.Clean(text) == text && !strings.ContainsFunc(text, isUnprintable)
}

func isUnprintable(r rune) bool { return unicode.IsControl(r) || r == unicode.ReplacementChar }

var releaseWord = lazyregexp.New(`^[\w./+~-]{0,64}$`)

// IsReleaseWord reports whether a value of os-release is an id or a version, and no free text.
func IsReleaseWord(text string) bool { return releaseWord.MatchString(text) }

// Validate checks a snapshot's paths, units and accounts. Later stages trust them, and some end up in a config.
func (s *System) Validate() error {
	if len(s.Accounts.Users.Lines) == 0 || len(s.Units) == 0 {
		return errors.New("is damaged: it has no accounts or no units")
	}
	var faulty []string
	check := func(texts []string, isValid func(string) bool) {
		faulty = append(faulty, slices.DeleteFunc(slices.Clone(texts), isValid)...)
	}
	check(s.OSReleaseIDs, IsReleaseWord)
	check(s.Accounts.Users.Lines, isUserLine)
	check(s.Accounts.Groups.Lines, isGroupLine)
	check(s.allPlaces(), IsPlace)
	// These two paths may be empty. They go into lines whose fields are separated by colons.
	check([]string{s.Accounts.NoLoginShell, s.Accounts.VendorDirectory},
		func(text string) bool { return text == "" || (IsPlace(text) && !strings.Contains(text, ":")) })
	check([]string{string(s.NVIDIAService), string(s.ResolvConfWriter)},
		func(name string) bool { return name == "" || isUnitName(name) })
	for _, name := range slices.Sorted(maps.Keys(s.Units)) {
		check([]string{string(name)}, isUnitName)
	}
	if len(faulty) > 0 {
		return fmt.Errorf("is damaged: %.80q is not a valid path, unit or account", faulty[0])
	}
	return nil
}

// allPlaces returns the paths that Validate checks, in a fixed order.
func (p *Paths) allPlaces() []string {
	return slices.Concat(
		p.Directories, p.EtcDirectories, p.Files, p.SymlinkedFiles, p.LabelledForSystem, p.OperatorFiles,
		slices.Sorted(maps.Keys(p.Links)), slices.Sorted(maps.Values(p.Links)),
		slices.Sorted(maps.Keys(p.Places)), slices.Sorted(maps.Keys(p.FilesBeforeIgnition)),
	)
}

func isUnitName(name string) bool {
	_, err := systemd.ParseUnitName(name)
	return err == nil
}

func isUserLine(line string) bool {
	_, err := users.ParseUser(line)
	return err == nil
}

func isGroupLine(line string) bool {
	_, err := users.ParseGroup(line)
	return err == nil
}
