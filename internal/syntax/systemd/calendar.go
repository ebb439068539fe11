package systemd

import (
	"slices"
	"strconv"
	"strings"

	"github.com/fcos-prep/fcos-prep/internal/syntax/lazyregexp"
)

// timeZone matches a space and a time zone at the end of a text. Only the node knows which zones exist, so any word
// with the form of a zone's name passes.
var timeZone = lazyregexp.New(` ((` + zoneRegions + `)/[\w/+-]+|` + zoneCountries +
	`|(?i:utc)|GB|NZ|PRC|RO[CK]|UTC|[A-Z]{2,4}T([+-]?[0-9]([A-Z]{3})?)?)$`)

const (
	zoneRegions = `Africa|America|Antarctica|Arctic|Asia|Atlantic|Australia|Brazil|Canada|Chile|Etc|Europe|Indian|` +
		`Mexico|Pacific|US`
	zoneCountries = `Cuba|Egypt|Eire|Greenwich|Hongkong|Iceland|Iran|Israel|Jamaica|Japan|Kwajalein|Libya|Navajo|` +
		`Poland|Portugal|Singapore|Turkey|Universal|Zulu|GB-Eire|NZ-CHAT|W-SU`
)

// IsTimeZone reports whether a name has the form of a time zone's.
func IsTimeZone(name string) bool { return timeZone.FindString(" "+name) == " "+name }

// IsCalendar reports whether systemd takes text for a calendar event (systemd.time(7)). An event is a word such
// as "daily", or [WEEKDAYS] [DATE] [TIME], or [WEEKDAYS] @SECONDS. A time zone may follow each of these.
func IsCalendar(text string) bool {
	// SAT looks like a zone's abbreviation, but is Saturday.
	if zone := timeZone.FindString(text); zone != "" && zone != " SAT" {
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
	return len(parts) == 0 || (len(parts) == 1 && isTimeOfDay(parts[0]))
}

// areWeekdays takes a list of days and ranges of days, such as Mon..Wed,Friday.
func areWeekdays(text string) bool {
	number := func(name string) int {
		days := []string{"monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"}
		return slices.IndexFunc(days, func(day string) bool { return name == day || name == day[:3] })
	}
	for part := range strings.SplitSeq(strings.TrimSuffix(strings.ToLower(text), ","), ",") {
		from, to, isRange := strings.Cut(strings.Replace(part, "..", "-", 1), "-")
		if number(from) < 0 || (isRange && number(to) < number(from)) {
			return false
		}
	}
	return true
}

// field describes a part of a date or time, such as the month.
type field struct {
	least, most float64
	// takesFractions is set for seconds.
	takesFractions bool
	// countsFromEnd is set for a day after ~, which counts back from the month's last day.
	countsFromEnd bool
	// isYear is set for the year, which may be written with two digits.
	isYear bool
}

var (
	yearField       = field{least: 1970, most: 2199, isYear: true}
	monthField      = field{least: 1, most: 12}
	dayField        = field{least: 1, most: 31}
	dayFromEndField = field{least: 1, most: 28, countsFromEnd: true}
	hourField       = field{most: 23}
	minuteField     = field{most: 59}
	secondField     = field{most: 59.999999, takesFractions: true}
)

// isDate takes [YEAR-]MONTH-DAY and [YEAR-]MONTH~DAY.
func isDate(text string) bool {
	cut := strings.LastIndexAny(text, "-~")
	if cut < 0 {
		return false
	}
	day := dayField
	if text[cut] == '~' {
		day = dayFromEndField
	}
	year, month, hasYear := strings.Cut(text[:cut], "-")
	if !hasYear {
		year = "*"
		month = text[:cut]
	}
	return yearField.accepts(year) && monthField.accepts(month) && day.accepts(text[cut+1:])
}

// isTimeOfDay takes HOUR:MINUTE[:SECOND].
func isTimeOfDay(text string) bool {
	hour, rest, hasMinute := strings.Cut(text, ":")
	minute, second, hasSecond := strings.Cut(rest, ":")
	if hasSecond && !secondField.accepts(second) {
		return false
	}
	return hasMinute && hourField.accepts(hour) && minuteField.accepts(minute)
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
	from := f.value(fromText)
	to := f.value(toText)
	step := 1.0
	if repeats {
		step = f.number(stepText)
	}
	switch {
	case from < f.least || from > f.most || step <= 0:
		return false
	case isRange && f.takesFractions && !repeats && from+1 > to:
		return false
	case isRange:
		// What counts is the last value that the steps reach.
		return to >= from && from+step*float64(int((to-from)/step)) <= f.most
	case repeats && f.countsFromEnd:
		return from-step >= f.least
	}
	return !repeats || from+step <= f.most
}

// notANumber is below the least value of every field.
const notANumber = -1

// number reads a number as it is written, or returns notANumber.
func (f field) number(text string) float64 {
	whole, fraction, hasFraction := strings.Cut(text, ".")
	hasBadFraction := hasFraction && (!f.takesFractions || !IsNumber(fraction))
	if !IsNumber(whole) || hasBadFraction {
		return notANumber
	}
	number, _ := strconv.ParseFloat(text, 64)
	return number
}

// value is like number, but gives a year of two digits its century: 69 is 2069, and 70 is 1970.
func (f field) value(text string) float64 {
	number := f.number(text)
	switch {
	case !f.isYear || number == notANumber:
		return number
	case number < 70:
		return number + 2000
	case number < 100:
		return number + 1900
	}
	return number
}

// IsNumber reports whether text is only digits.
func IsNumber(text string) bool { return text != "" && strings.Trim(text, "0123456789") == "" }
