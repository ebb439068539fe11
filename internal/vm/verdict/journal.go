package verdict

import (
	"cmp"
	"encoding/json"
	"fmt"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/fcos-prep/fcos-prep/internal/syntax/lazyregexp"
	"github.com/fcos-prep/fcos-prep/internal/syntax/systemd"
)

// JournalFields are the fields of the journal that the judge reads, for journalctl --output-fields.
const JournalFields = "MESSAGE,PRIORITY,SYSLOG_IDENTIFIER,_PID,_UID,_COMM,_SYSTEMD_UNIT,_SYSTEMD_USER_UNIT," +
	"_TRANSPORT,UNIT,USER_UNIT,JOB_RESULT,UNIT_RESULT,COMMAND,EXIT_STATUS"

// entry is one entry of the journal (systemd.journal-fields(7)).
type entry struct {
	Message    field `json:"MESSAGE"`
	Priority   field `json:"PRIORITY"`
	Identifier field `json:"SYSLOG_IDENTIFIER"`
	Program    field `json:"_COMM"`
	PID        field `json:"_PID"`
	UID        field `json:"_UID"`
	Transport  field `json:"_TRANSPORT"`
	// Microseconds count from the start of the boot.
	Microseconds field `json:"__MONOTONIC_TIMESTAMP"`

	// These name the unit whose process wrote the entry.
	FromUnit     field `json:"_SYSTEMD_UNIT"`
	FromUserUnit field `json:"_SYSTEMD_USER_UNIT"`
	// These name the unit that a manager's own entry is about.
	AboutUnit     field `json:"UNIT"`
	AboutUserUnit field `json:"USER_UNIT"`

	// JobResult is set when a job ends, such as "done" or "dependency".
	JobResult field `json:"JOB_RESULT"`
	// UnitResult is set each time that a unit fails, such as "exit-code" or "timeout".
	UnitResult field `json:"UNIT_RESULT"`
	// Command, such as "ExecStartPre", and ExitStatus are set when a unit's process ends.
	Command    field `json:"COMMAND"`
	ExitStatus field `json:"EXIT_STATUS"`
}

// field is a value of the journal. journalctl writes one that is not plain text as a list of bytes.
type field string

func (f *field) UnmarshalJSON(data []byte) error {
	var text string
	var raw []byte
	// A field that an entry has twice is a list of texts, and stays empty.
	if json.Unmarshal(data, &text) == nil {
		*f = field(text)
	} else if json.Unmarshal(data, &raw) == nil {
		*f = field(raw)
	}
	return nil
}

// parseJournal skips a line that is no entry, as the first or last one may be cut short.
func parseJournal(text string) (entries []entry) {
	for line := range strings.Lines(text) {
		var next entry
		if json.Unmarshal([]byte(line), &next) == nil && next.Message != "" {
			entries = append(entries, next.withFieldsOfText())
		}
	}
	return entries
}

// These match the messages of systemd that the judge needs the fields of.
var (
	aboutUnit = lazyregexp.New(`^(\S+\.[a-z]+): `)
	hasResult = lazyregexp.New(`(Job \S+ failed|Failed) with result '(.+)'`)
)

// withFieldsOfText completes an entry that systemd wrote before the journal was up. Such an entry has gone through the
// kernel's log, which keeps only the text.
func (e entry) withFieldsOfText() entry {
	if e.Identifier != "systemd" || e.Transport != "kernel" {
		return e
	}
	if match := aboutUnit.FindStringSubmatch(string(e.Message)); match != nil {
		e.AboutUnit = field(match[1])
	}
	if match := hasResult.FindStringSubmatch(string(e.Message)); match != nil {
		if isAboutJob := strings.HasPrefix(match[1], "Job "); isAboutJob {
			e.JobResult = field(match[2])
		} else {
			e.UnitResult = field(match[2])
		}
	}
	return e
}

// JournalText returns the journal for people to read, with the time since the boot before each entry.
func (e Evidence) JournalText() string {
	var journal string
	if e.Silence != nil {
		journal = e.Silence.Dump
	} else {
		journal = e.Record.Journal
	}
	var text strings.Builder
	for _, logged := range parseJournal(journal) {
		fmt.Fprintf(&text, "[%10.3f] %s\n", logged.time().Seconds(), logged)
	}
	return text.String()
}

// unitKey names a unit of one manager.
type unitKey struct {
	// uid is that of the user whose manager has the unit. It is empty for the system's manager.
	uid  string
	name systemd.UnitName
}

// unit returns the unit that an entry is about, or else the unit that wrote it.
func (e entry) unit() unitKey {
	switch {
	case e.AboutUserUnit != "":
		return unitKey{e.managersUID(), systemd.UnitName(e.AboutUserUnit)}
	case e.AboutUnit != "":
		return unitKey{"", systemd.UnitName(e.AboutUnit)}
	case e.FromUserUnit != "":
		return unitKey{e.managersUID(), systemd.UnitName(e.FromUserUnit)}
	}
	return unitKey{"", systemd.UnitName(e.FromUnit)}
}

// managersUID goes by the manager's service, as the processes of a rootless container have other uids.
func (e entry) managersUID() string {
	if uid, isManager := uidOfManagerService(systemd.UnitName(e.FromUnit)); isManager {
		return uid
	}
	return string(e.UID)
}

// uidOfManagerService returns the uid in the name of the service that runs a user's manager, such as user@1000.service.
func uidOfManagerService(name systemd.UnitName) (uid string, isManager bool) {
	return strings.CutPrefix(name.Stem(), "user@")
}

// isFromManager reports whether systemd wrote the entry about a unit, rather than a program of that unit.
func (e entry) isFromManager() bool { return e.AboutUnit != "" || e.AboutUserUnit != "" }

func (e entry) time() time.Duration {
	microseconds, _ := strconv.ParseInt(string(e.Microseconds), 10, 64)
	return time.Duration(microseconds) * time.Microsecond
}

// isTrouble reports whether an entry has the priority of a warning, or a higher one.
func (e entry) isTrouble() bool { return e.Priority != "" && e.Priority <= "4" }

func (e entry) String() string {
	message := withoutEscapes(strings.TrimSpace(string(e.Message)))
	if writer := string(cmp.Or(e.Identifier, e.Program)); writer != "" {
		return writer + ": " + strings.TrimPrefix(message, writer+": ")
	}
	return message
}

// linesWhere returns the last few entries that match, as lines to quote.
func (t *trial) linesWhere(matches func(entry) bool) []quoted {
	var lines []string
	for _, logged := range t.journal {
		if matches(logged) {
			lines = append(lines, logged.String())
		}
	}
	return lastQuoted("journal", lines)
}

// linesOf returns the entries that explain why a unit failed: what its programs wrote, and how they ended.
// Of the manager's other entries, such as "Starting" and "Scheduled restart", only the warnings tell anything.
func (t *trial) linesOf(key unitKey) []quoted {
	programs := []string{key.name.Stem()}
	if unit := t.unitInConfig(key); unit != nil {
		for _, setting := range unit.CommandSettings() {
			program, _, _ := strings.Cut(setting.Value, " ")
			programs = append(programs, path.Base(program))
		}
	}
	return t.linesWhere(func(logged entry) bool {
		// The journal cannot tell the unit of a process that has ended before its line is read.
		if logged.unit().name == "" {
			return logged.Transport != "kernel" && slices.Contains(programs, string(logged.Identifier))
		}
		if logged.unit() != key {
			return false
		}
		isRepetition := logged.UnitResult != "" || logged.JobResult == "failed"
		return !logged.isFromManager() || logged.ExitStatus != "" || (logged.isTrouble() && !isRepetition)
	})
}

// troubleNaming returns the entries that name one of some files or units, and tell of more than a start or a stop.
func (t *trial) troubleNaming(names ...string) []quoted {
	return t.linesWhere(func(logged entry) bool {
		isRoutine := logged.isFromManager() && !logged.isTrouble()
		// Ignition names every file that it writes, and the audit log every unit that starts.
		if isRoutine || logged.Identifier == "ignition" || logged.Transport == "audit" {
			return false
		}
		for _, name := range names {
			if mentions(string(logged.Message), name) {
				return true
			}
		}
		return false
	})
}
