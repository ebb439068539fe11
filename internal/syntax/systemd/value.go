package systemd

import (
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/fcos-prep/fcos-prep/internal/finding/suggest"
	"github.com/fcos-prep/fcos-prep/internal/syntax/keys"
	"github.com/fcos-prep/fcos-prep/internal/syntax/lazyregexp"
)

// ValueError is a value that systemd cannot read.
type ValueError struct {
	// Word is the part of the value at fault.
	Word string
	// Hint says what to write.
	Hint string
	// Fatal says that systemd refuses the whole unit, rather than ignore the setting.
	Fatal bool
}

// CheckValue returns the fault of a setting's value, or nil. parser names the function with which systemd reads the
// setting. Only the common parsers are known here, and a value for any other passes.
func CheckValue(parser keys.Type, setting Setting) *ValueError {
	value := setting.Value
	if value == "" {
		return nil
	}
	if words, orBoolean := parser.Choices(); words != nil {
		if slices.Contains(words, value) || (orBoolean && IsBoolean(value)) {
			return nil
		}
		return &ValueError{Word: value, Hint: suggest.OneOf(value, words)}
	}
	form, known := forms()[parser]
	if !known {
		return checkByKey(parser, setting)
	}
	words := []string{value}
	if form.isList {
		words = Words(value)
	}
	for _, word := range words {
		if !form.accepts(word) {
			isOptional := strings.HasPrefix(word, "-")
			return &ValueError{Word: word, Hint: form.hint, Fatal: form.fatal && !isOptional}
		}
	}
	return nil
}

// form describes the values that one of systemd's parsers takes.
type form struct {
	accepts func(string) bool
	hint    string
	// isList says that accepts judges each word of the value by itself.
	isList bool
	// fatal says that systemd refuses the whole unit for a bad value, unless the value starts with a dash.
	fatal bool
}

// pattern returns a test of whether a whole text matches an expression. It compiles the expression on first use,
// so that a config pays only for the kinds of value that it has.
func pattern(expression string) func(string) bool {
	return lazyregexp.New(`^(?:` + expression + `)$`).MatchString
}

const (
	timeUnit = `(?:seconds?|sec|s|minutes?|min|months?|M|msec|ms|m|hours?|hr|h|` +
		`days?|d|weeks?|w|years?|y|usec|us|μs|µs)`
	decimal       = `\+?(?:\d+(?:\.\d+)?|\.\d+)`
	timeSpan      = `infinity|(?:` + decimal + `(?:\s*` + timeUnit + `\s*|\s+))*` + decimal + `\s*` + timeUnit + `?`
	size          = `(?:\+?\d+(?:\.\d*)?\s*[EPTGMKB]?\s*)+`
	percentage    = `\d+(?:\.\d+)?(?:%|‰|‱)`
	wholeNumber   = `\+?(?:\d+|0[xX][0-9a-fA-F]+|0[bo]\d+)`
	resourceLimit = `(?:[+-]\d+|` + timeSpan + `|` + size + `|` + wholeNumber + `)`
	signals       = `(?:SIG)?(?:HUP|INT|QUIT|ILL|TRAP|ABRT|IOT|BUS|FPE|KILL|USR[12]|SEGV|PIPE|ALRM|TERM|STKFLT|` +
		`CHLD|CONT|STOP|TSTP|TTIN|TTOU|URG|XCPU|XFSZ|VTALRM|PROF|WINCH|IO|POLL|PWR|SYS|` +
		`RTMIN(?:\+\d+)?|RTMAX(?:-\d+)?)|\d{1,2}`
	// A specifier at the start may stand for a directory.
	absolutePath = `[/%].*`
)

var isTimeSpan = pattern(timeSpan)

// IsTimeSpan reports whether systemd takes text for a length of time (systemd.time(7)).
func IsTimeSpan(text string) bool { return isTimeSpan(text) }

// forms has the form of each parser, by the parser's name in the tables of package keys.
var forms = sync.OnceValue(func() map[keys.Type]form {
	all := map[keys.Type]form{}
	add := func(parsers string, f form) {
		for parser := range strings.FieldsSeq(parsers) {
			all[keys.Type(parser)] = f
		}
	}
	add("bool tristate", form{accepts: IsBoolean, hint: "write yes or no"})
	add("sec sec_fix_0 sec_def_infinity service_timeout service_timeout_abort job_timeout_sec job_running_timeout_sec",
		form{accepts: isTimeSpan, hint: "write a time such as 30s, 5min or infinity"})
	add("unsigned uint64 uint32 uint16 cg_weight", form{accepts: pattern(wholeNumber), hint: "write a whole number"})
	add("storage", form{
		accepts: pattern(`auto|volatile|persistent|none`), hint: "use auto, volatile, persistent or none",
	})
	add("mode", form{accepts: pattern(`0*[0-7]{1,4}`), hint: "write an octal mode such as 0750"})
	add("signal", form{accepts: pattern(signals), hint: "write a signal such as SIGTERM"})
	add("rlimit", form{
		accepts: pattern(resourceLimit + `(?::` + resourceLimit + `)?`), hint: "write a number, SOFT:HARD or infinity",
	})
	add("memory_limit", form{
		accepts: pattern(`infinity|` + percentage + `|` + size),
		hint:    "write a size such as 512M or 2G, or a percentage",
	})
	add("iec_size iec_uint64", form{accepts: pattern(size), hint: "write a size such as 512M or 2G"})
	add("tasks_max", form{
		accepts: pattern(`infinity|` + percentage + `|` + wholeNumber), hint: "write a number or infinity",
	})
	add("cpu_quota", form{accepts: pattern(percentage), hint: "write a percentage such as 150%"})
	add("exec_nice", form{accepts: within(-20, 19), hint: "write a number from -20 to 19"})
	add("exec_oom_score_adjust", form{accepts: within(-1000, 1000), hint: "write a number from -1000 to 1000"})
	add("exec_output", form{
		accepts: pattern(`inherit|null|tty|socket|fd(?::.*)?|(?:journal|kmsg|syslog)(?:\+console)?|(?:file|append|` +
			`truncate):` + absolutePath + `|file|append|truncate`),
		hint: "use journal, journal+console, null, tty, or append: and an absolute path",
	})
	add("exec_input", form{
		accepts: pattern(`null|tty(?:-force|-fail)?|data|socket|fd(?::.*)?|file(?::` + absolutePath + `)?`),
		hint:    "use null, tty, socket, or file: and an absolute path",
	})
	add("working_directory", form{
		accepts: pattern(`-?(?:~|` + absolutePath + `)`), hint: "write an absolute path, or ~ alone", fatal: true,
	})
	add("unit_env_file", form{accepts: pattern(`-?` + absolutePath), hint: "write an absolute path, without quotes"})
	add("unit_condition_path", form{
		accepts: pattern(`(?:\|\s*)?(?:!\s*)?` + absolutePath), hint: "write an absolute path, without quotes",
	})
	add("path_spec", form{accepts: pattern(absolutePath), hint: "write an absolute path, without quotes"})
	add("unit_mounts_for", form{accepts: pattern(absolutePath), hint: "write absolute paths", isList: true})
	add("namespace_path_strv", form{
		accepts: pattern(`-?\+?` + absolutePath), hint: "write absolute paths", isList: true,
	})
	add("exec_directories", form{accepts: pattern(`[^/].*`), hint: "write a name, not an absolute path", isList: true})
	add("user_group_compat", form{
		accepts: pattern(`[^:/]+`), hint: "write one name; the group goes into Group=", fatal: true,
	})
	add("capability_set", form{
		accepts: pattern(`~?(?:(?i:cap_\w+)|\d+)?`),
		hint:    "write names such as CAP_NET_ADMIN, with spaces between them", isList: true,
	})
	add("set_status", form{
		accepts: pattern(`\d+|[A-Z][A-Z0-9_+-]*`), hint: "write numbers or signals, with spaces between them",
		isList: true,
	})
	add("documentation", form{
		accepts: pattern(`(?:https?://|file:/|info:|man:|%).+`),
		hint:    "write a URL that starts with https://, man: or file:", isList: true,
	})
	add("dns_servers dns", form{
		accepts: isDNSServer, hint: "write IP addresses, with spaces between them", isList: true,
	})
	add("dhcp", form{accepts: isDHCPChoice, hint: "use yes, no, ipv4 or ipv6"})
	add("hw_addrs", form{
		accepts: pattern(`[0-9a-fA-F]+(?:[:.-]+[0-9a-fA-F]*)+`), hint: "write an address such as 52:54:00:12:34:56",
		isList: true,
	})
	return all
})

func within(least, most int64) func(string) bool {
	return func(text string) bool {
		number, err := strconv.ParseInt(text, 0, 64)
		return err == nil && least <= number && number <= most
	}
}

func isDHCPChoice(text string) bool {
	return IsBoolean(text) || slices.Contains([]string{"ipv4", "ipv6", "v4", "v6", "both", "none"}, text)
}

// isDNSServer takes ADDRESS[:PORT][%INTERFACE][#NAME].
func isDNSServer(text string) bool {
	text, _, _ = strings.Cut(text, "#")
	text, _, _ = strings.Cut(text, "%")
	_, portErr := netip.ParseAddrPort(text)
	return portErr == nil || isAddress(strings.Trim(text, "[]"))
}

func isAddress(text string) bool {
	_, err := netip.ParseAddr(text)
	return err == nil
}

var isListener = pattern(`[/@%].*|.*%.*|vsock.*|(?:(?:[\d.]+|\[[0-9a-fA-F:.]+\]):)?\d{1,5}`)

// checkByKey judges a value whose parser has no single form: the form depends on the key, or the value has a grammar
// of its own, as a command line has.
func checkByKey(parser keys.Type, setting Setting) *ValueError {
	refuse := func(hint string) *ValueError { return &ValueError{Word: setting.Value, Hint: hint} }
	key := setting.Key
	value := setting.Value
	switch {
	case parser == "exec":
		return checkCommands(value)
	case parser == "environ":
		return checkEnvironment(value)
	case parser == "unit_deps", parser == "trigger_unit", parser == "socket_service",
		setting.Section == "Install" && key != "DefaultInstance":
		return checkUnitNames(value)
	case Specifiers(value) != "":
		// Only the node knows the whole value.
	case key == "OnCalendar" && !IsCalendar(value):
		return refuse("write [WEEKDAY] [YEAR-MONTH-DAY] HOUR:MINUTE, as in *-*-* 04:30 or *:0/15, or one word such " +
			"as daily")
	case parser == "timer" && key != "OnCalendar" && !isTimeSpan(value):
		return refuse("write a time such as 30s or 5min")
	case (key == "ListenStream" || key == "ListenDatagram") && !isListener(value):
		return refuse("write one port, IP:PORT or absolute path")
	case parser == "address_section" && key == "Address":
		if _, err := netip.ParsePrefix(value); err != nil && !isAddress(value) {
			return refuse("write one address with its prefix length, as in 192.0.2.5/24")
		}
	case parser == "route_section" && key == "Gateway" && value[0] != '_' && !isAddress(value):
		return refuse("write one IP address, without a prefix length")
	}
	return nil
}

func checkCommands(value string) *ValueError {
	commands, err := Commands(value)
	if err == nil {
		return nil
	}
	fault := &ValueError{Hint: err.Error(), Fatal: !slices.ContainsFunc(commands, Command.MayFail)}
	if specifier := new(SpecifierError); errors.As(err, &specifier) {
		fault.Hint += "; write %% for a percent sign"
	}
	// systemd only drops a line whose first word it cannot read.
	if errors.Is(err, ErrUnbalanced) && len(commands) == 1 && len(commands[0].Words) == 1 {
		fault.Fatal = false
	}
	return fault
}

var isAssignment = pattern(`(?s)(?:[A-Za-z_%][\w%]*)=.*`)

func checkEnvironment(value string) *ValueError {
	words, err := Split(value)
	if err != nil {
		return &ValueError{Hint: err.Error()}
	}
	for i, word := range words {
		if err := CheckSpecifiers(word.Text); err != nil {
			return &ValueError{Hint: err.Error() + "; write %% for a percent sign"}
		}
		switch {
		case isAssignment(word.Text):
		case i > 0:
			return &ValueError{
				Word: word.Text, Hint: `put an assignment that holds a space in quotes, as in "NAME=a b"`,
			}
		default:
			return &ValueError{Word: word.Text, Hint: "write NAME=VALUE"}
		}
	}
	return nil
}

func checkUnitNames(value string) *ValueError {
	for word := range strings.FieldsSeq(value) {
		_, err := ParseUnitName(word)
		switch {
		case err == nil || strings.Contains(word, "%"):
		case strings.Contains(word, ","):
			return &ValueError{Word: word, Hint: "put spaces between the names, not commas"}
		case strings.Trim(word, `"'`) != word:
			return &ValueError{Word: word, Hint: "write the names without quotes"}
		case strings.HasPrefix(word, "/"):
			return &ValueError{Word: word, Hint: "name a unit; for a path, use RequiresMountsFor="}
		default:
			return &ValueError{Word: word, Hint: fmt.Sprintf("it is no unit's name: %v", err)}
		}
	}
	return nil
}
