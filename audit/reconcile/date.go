package reconcile

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"
)

// Day is a calendar date, counted from 1970-01-01.
type Day int

const secondsADay = 24 * 60 * 60

// DayOf returns the date that t has in its own zone.
func DayOf(t time.Time) Day {
	year, month, day := t.Date()
	return Day(time.Date(year, month, day, 0, 0, 0, 0, time.UTC).Unix() / secondsADay)
}

func (d Day) String() string { return time.Unix(int64(d)*secondsADay, 0).UTC().Format(time.DateOnly) }

func (d Day) MarshalText() ([]byte, error) { return []byte(d.String()), nil }

// DateOrders lists the orders of day, month and year that are read.
func DateOrders() []string { return []string{"dmy", "mdy", "ymd"} }

// date is a date as a bank wrote it, before its order is known.
type date struct {
	parts  [3]string // digits
	order  string    // if the spelling settles it
	dotted bool
}

var errNoDate = errors.New("is not a date")

// parseDate finds the three parts of a date. A weekday before it and a time
// after it are passed over.
func parseDate(text string) (d date, err error) {
	var parts []string
	named := -1
	for _, token := range dateTokens(fold(text)) {
		switch month := monthOf(token); {
		case len(parts) == len(d.parts):
		case allDigits(token) && len(parts) == 0 && (len(token) == 8 || len(token) == 14):
			parts = []string{token[:4], token[4:6], token[6:8]}
		case allDigits(token):
			parts = append(parts, token)
		case month != 0 && named < 0:
			named, parts = len(parts), append(parts, strconv.Itoa(month))
		}
	}
	if len(parts) != len(d.parts) {
		return spreadsheetDate(text)
	}
	d.parts, d.dotted = [3]string(parts), strings.Contains(text, parts[0]+"."+parts[1]+".")
	switch {
	case len(parts[0]) == 4:
		d.order = "ymd"
	case named == 0:
		d.order = "mdy"
	case named == 1:
		d.order = "dmy"
	}
	if !slices.ContainsFunc(DateOrders(), func(order string) bool { _, ok := d.in(order); return ok }) {
		return d, errNoDate
	}
	return d, nil
}

// dateTokens splits text into runs of digits and runs of letters. It stops
// before a clock time, whose hour could pass for a year.
func dateTokens(text string) (tokens []string) {
	for {
		text = strings.TrimLeftFunc(text, func(r rune) bool { return !unicode.IsDigit(r) && !unicode.IsLetter(r) })
		inRun := unicode.IsLetter
		if text != "" && allDigits(text[:1]) {
			inRun = unicode.IsDigit
		}
		rest := strings.TrimLeftFunc(text, inRun)
		if len(rest) == len(text) || strings.HasPrefix(rest, ":") {
			return tokens
		}
		tokens, text = append(tokens, text[:len(text)-len(rest)]), rest
	}
}

// spreadsheetDate reads the day number that a spreadsheet saves for a cell without a format.
func spreadsheetDate(text string) (date, error) {
	const dayOf1970, year2000, year2100 = 25569, 36526, 73051
	whole, _, _ := strings.Cut(text, ".")
	serial, err := strconv.Atoi(whole)
	if err != nil || serial < year2000 || serial > year2100 {
		return date{}, errNoDate
	}
	return parseDate(Day(serial - dayOf1970).String())
}

// monthOf knows the start of a month's name in the larger European languages.
func monthOf(word string) int {
	for i, names := range [...]string{
		"jan ene gen", "feb fev", "mar mrz maer mrt maa", "apr avr abr", "may mai mag mei", "jun juin giu",
		"jul juil lug", "aug aou ago", "sep set", "oct okt ott out", "nov", "dec dez dic",
	} {
		for name := range strings.FieldsSeq(names) {
			if strings.HasPrefix(word, name) {
				return i + 1
			}
		}
	}
	return 0
}

// in reads the date in the given order, unless its spelling has settled another.
func (d date) in(order string) (Day, bool) {
	order = cmp.Or(d.order, order)
	part := func(letter byte) (int, int) {
		text := d.parts[strings.IndexByte(order, letter)]
		n, _ := strconv.Atoi(text)
		return n, len(text)
	}
	year, yearDigits := part('y')
	month, _ := part('m')
	day, _ := part('d')
	if yearDigits == 2 {
		year += 2000
	}
	t := time.Date(year, time.Month(month), day, 0, 0, 0, 0, time.UTC)
	return DayOf(t), 1970 <= year && year <= 2999 && t.Day() == day && int(t.Month()) == month
}

// dateOrder finds the one order in which all of a statement's dates make sense.
func dateOrder(rows []row, idle []idleRow, today Day) (string, error) {
	orders := DateOrders()
	for _, r := range rows {
		orders = slices.DeleteFunc(orders, func(order string) bool { _, ok := r.date.in(order); return !ok })
		if len(orders) == 0 {
			return "", fmt.Errorf("line %d: %q does not fit the order of day and month in the lines before it", r.line, r.dateText)
		}
	}
	for _, r := range idle {
		misfits := func(order string) bool { _, ok := r.date.in(order); return !ok }
		if fitting := slices.DeleteFunc(slices.Clone(orders), misfits); len(fitting) > 0 {
			orders = fitting
		}
	}
	// 15/01/27 could be in 2015, but is not while 2027 is far nearer.
	const years = 2 * 366
	far := func(order string) bool {
		return slices.ContainsFunc(rows, func(r row) bool {
			day, _ := r.date.in(order)
			return r.date.order == "" && max(day-today, today-day) > years
		})
	}
	if near := slices.DeleteFunc(slices.Clone(orders), far); len(near) > 0 {
		orders = near
	}
	for _, r := range rows {
		first, _ := r.date.in(orders[0])
		for _, order := range orders[1:] {
			// Nobody writes the month first with dots.
			if other, _ := r.date.in(order); other != first && (!r.date.dotted || orders[0] != "dmy") {
				return "", fmt.Errorf("line %d: %q is ambiguous: it may be %s or %s; say which with --date-order %s or --date-order %s",
					r.line, r.dateText, first, other, orders[0], order)
			}
		}
	}
	return orders[0], nil
}
