package systemd

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
)

// A time zone is known only on the node, so any word of that form passes for one.
var timeZone = sync.OnceValue(func() *regexp.Regexp {
	const regions = `Africa|America|Antarctica|Arctic|Asia|Atlantic|Australia|Brazil|Canada|Chile|Etc|Europe|Indian|` +
		`Mexico|Pacific|US`
	const countries = `Cuba|Egypt|Eire|Greenwich|Hongkong|Iceland|Iran|Israel|Jamaica|Japan|Kwajalein|Libya|Navajo|` +
		`Poland|Portugal|Singapore|Turkey|Universal|Zulu|GB-Eire|NZ-CHAT|W-SU`
	return regexp.MustCompile(` ((` + regions + `)/[\w/+-]+|` + countries +
		`|(?i:utc)|GB|NZ|PRC|RO[CK]|UTC|[A-Z]{2,4}T([+-]?[0-9]([A-Z]{3})?)?)$`)
})

// IsTimeZone reports whether a name has the form of a time zone's.
func IsTimeZone(name string) bool { return timeZone().FindString(" "+name) == " "+name }

// IsCalendar reports whether systemd takes text for a calendar event (systemd.time(7)).
func IsCalendar(text string) bool {
	if zone := timeZone().FindString(text); zone != "" && zone != " SAT" {
		text = strings.TrimSuffix(text, zone)
	}
	if slices.Contains([]string{
		"minutely", "hourly", "daily", "weekly", "monthly", "quarterly", "yearly", "annually", "anually",
		"semiannually", "semi-annually", "biannually", "bi-annually",
	}, strings.ToLower(text)) {
		return true
	}
	parts := strings.FieldsFunc(text, func(r rune) bool { return r == ' ' })
	if len(parts) == 0 {
		return false
	}
	if areWeekdays(parts[0]) {
		parts = parts[1:]
	}
	if len(parts) == 1 && parts[0][0] == '@' {
		_, err := strconv.ParseUint(parts[0][1:], 10, 64)
		return err == nil
	}
	if len(parts) > 0 && isDate(parts[0]) {
		parts = parts[1:]
	}
	return len(parts) == 0 || len(parts) == 1 && isTimeOfDay(parts[0])
}

func areWeekdays(text string) bool {
	number := func(name string) int {
		days := []string{"monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"}
		return slices.IndexFunc(days, func(day string) bool { return name == day || name == day[:3] })
	}
	for part := range strings.SplitSeq(strings.TrimSuffix(strings.ToLower(text), ","), ",") {
		from, to, isRange := strings.Cut(strings.Replace(part, "..", "-", 1), "-")
		if number(from) < 0 || isRange && number(to) < number(from) {
			return false
		}
	}
	return true
}

// field is a part of a date or time.
type field struct {
	least, most float64
	// fractions are for seconds, and fromEnd for days that count back from the month's last.
	fractions, fromEnd, isYear bool
}

func isDate(text string) bool {
	cut := strings.LastIndexAny(text, "-~")
	if cut < 0 {
		return false
	}
	day := field{least: 1, most: 31}
	if text[cut] == '~' {
		day = field{least: 1, most: 28, fromEnd: true}
	}
	year, month, hasYear := strings.Cut(text[:cut], "-")
	if !hasYear {
		year, month = "*", year
	}
	return field{least: 1970, most: 2199, isYear: true}.accepts(year) && field{least: 1, most: 12}.accepts(month) &&
		day.accepts(text[cut+1:])
}

func isTimeOfDay(text string) bool {
	parts := strings.Split(text, ":")
	return (len(parts) == 2 || len(parts) == 3 && field{most: 59.999999, fractions: true}.accepts(parts[2])) &&
		field{most: 23}.accepts(parts[0]) && field{most: 59}.accepts(parts[1])
}

// accepts takes "*", or a list of FROM[..TO][/STEP].
func (f field) accepts(text string) bool {
	return text == "*" || !slices.ContainsFunc(strings.Split(text, ","), func(item string) bool {
		return !f.acceptsItem(item)
	})
}

func (f field) acceptsItem(item string) bool {
	span, stepText, repeats := strings.Cut(item, "/")
	fromText, toText, isRange := strings.Cut(span, "..")
	from, to, step := f.number(fromText, f.isYear), f.number(toText, f.isYear), 1.0
	if repeats {
		step = f.number(stepText, false)
	}
	switch {
	case from < f.least || from > f.most || step <= 0:
		return false
	case isRange && f.fractions && !repeats && from+1 > to:
		return false
	case isRange:
		// What counts is the last value that the steps reach.
		return to >= from && from+step*float64(int((to-from)/step)) <= f.most
	case repeats && f.fromEnd:
		return from-step >= f.least
	}
	return !repeats || from+step <= f.most
}

// number returns -1 for what is not one.
func (f field) number(text string, isYear bool) float64 {
	whole, fraction, hasFraction := strings.Cut(text, ".")
	value, _ := strconv.ParseFloat(text, 64)
	switch {
	case !IsNumber(whole) || hasFraction && (!f.fractions || !IsNumber(fraction)):
		return -1
	case isYear && value < 70:
		return value + 2000
	case isYear && value < 100:
		return value + 1900
	}
	return value
}

// IsNumber reports whether text is only digits.
func IsNumber(text string) bool { return text != "" && strings.Trim(text, "0123456789") == "" }
