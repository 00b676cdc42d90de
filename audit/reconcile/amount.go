package reconcile

import (
	"errors"
	"fmt"
	"math/big"
	"strconv"
	"strings"
	"unicode"

	"golang.org/x/text/unicode/norm"
)

// Amount is an exact sum of money. The zero Amount is zero.
type Amount struct{ value big.Rat }

// maxDigits bounds the arithmetic on what a log or a statement holds.
const maxDigits = 40

// ParseAmount reads a plain decimal, such as -12.50.
func ParseAmount(text string) (a Amount, err error) {
	whole, fraction, _ := strings.Cut(strings.TrimPrefix(text, "-"), ".")
	if digits := whole + fraction; !allDigits(digits) || len(digits) > maxDigits {
		return a, errNoAmount
	}
	a.value.SetString(text)
	return a, nil
}

// String gives every digit, and at least two decimals. Equal amounts give equal text.
func (a Amount) String() string {
	decimals, _ := a.value.FloatPrec()
	return a.value.FloatString(max(decimals, 2))
}

func (a Amount) MarshalText() ([]byte, error) { return []byte(a.String()), nil }

func (a Amount) sign() int { return a.value.Sign() }

func (a Amount) plus(b Amount) (sum Amount) {
	sum.value.Add(&a.value, &b.value)
	return sum
}

func allDigits(text string) bool { return text != "" && strings.Trim(text, "0123456789") == "" }

var errNoAmount = errors.New("is not an amount")

// direction is which way money moved.
type direction int8

const (
	unstated direction = 0
	debit    direction = 1
	credit   direction = -1
)

// figure is an amount as a bank wrote it, before its decimal mark is known.
type figure struct {
	digits    string // with the . and , between them
	negative  bool
	direction direction // from a DR or CR beside it
	currency  string
	exponent  int // as a spreadsheet may save it
}

// parseFigure takes the signs, symbols and spacing off an amount.
func parseFigure(text string) (f figure, err error) {
	text = norm.NFKC.String(text)
	first, last := strings.IndexFunc(text, unicode.IsDigit), strings.LastIndexFunc(text, unicode.IsDigit)
	if first < 0 {
		return f, errNoAmount
	}
	// In ".50" the mark is the number's; in "Fr.50" it is not.
	if before, ok := strings.CutSuffix(strings.ReplaceAll(text[:first], ",", "."), "."); ok && strings.TrimRightFunc(before, unicode.IsLetter) == before {
		first--
	}
	f.digits = strings.Map(func(r rune) rune {
		if unicode.IsSpace(r) || r == '\'' || r == '’' {
			return -1
		}
		return r
	}, text[first:last+1])
	if digits, exponent, ok := strings.Cut(strings.ToUpper(f.digits), "E"); ok {
		f.digits = digits
		if f.exponent, err = strconv.Atoi(exponent); err != nil || f.exponent < -maxDigits || f.exponent > maxDigits {
			return f, errNoAmount
		}
	}
	if strings.Trim(f.digits, "0123456789.,") != "" {
		return f, errNoAmount
	}
	// "12,-" is twelve even, not minus twelve.
	around := text[:first] + " " + strings.NewReplacer(",--", "", ",-", "", ".-", "").Replace(text[last+1:])
	f.negative = strings.ContainsAny(around, "-−–(")
	for _, word := range strings.FieldsFunc(around, func(r rune) bool { return unicode.IsSpace(r) || strings.ContainsRune("-−–+().", r) }) {
		if way := directionOf(word); way != unstated {
			f.direction = way
		} else if f.currency = currencyOf(word); f.currency == "" && !isCurrencyMark(word) {
			return f, errNoAmount
		}
	}
	return f, nil
}

// isCurrencyMark knows the marks that several currencies share.
func isCurrencyMark(word string) bool {
	return strings.ContainsFunc(word, func(r rune) bool { return unicode.Is(unicode.Sc, r) }) ||
		among("kr fr r rs zł kč ft", strings.ToLower(word))
}

// mark returns the decimal mark that the figure proves, or 0. "1.234" proves none.
func (f figure) mark() byte {
	last := strings.LastIndexAny(f.digits, ".,")
	if last < 0 {
		return 0
	}
	mark, before := f.digits[last], f.digits[:last]
	switch {
	case strings.IndexByte(before, mark) >= 0:
		return otherMark(mark)
	case f.exponent != 0 || len(f.digits)-last-1 != 3 || !allDigits(before) || len(before) > 3 || before[0] == '0':
		return mark
	}
	return 0
}

func otherMark(mark byte) byte { return '.' + ',' - mark }

// size returns the figure without its sign, given the decimal mark or 0.
func (f figure) size(mark byte) (Amount, error) {
	if mark == 0 && !allDigits(f.digits) {
		return Amount{}, errors.New("has a mark that may be decimal or may separate thousands; say which is decimal with --decimal point or --decimal comma")
	}
	whole, fraction, _ := strings.Cut(f.digits, string(mark))
	groups := strings.Split(whole, string(otherMark(mark)))
	for i, group := range groups[1:] {
		// Lakhs and crores make groups of two.
		if len(group) != 3 && (len(group) != 2 || i == len(groups)-2) {
			return Amount{}, fmt.Errorf("%w with the decimal mark %q", errNoAmount, mark)
		}
	}
	digits, point := strings.Join(groups, "")+fraction, len(fraction)-f.exponent
	digits = strings.Repeat("0", max(point-len(digits), 0)) + digits + strings.Repeat("0", max(-point, 0))
	point = len(digits) - max(point, 0)
	return ParseAmount("0" + digits[:point] + "." + digits[point:] + "0")
}

// currencyOf returns the code that a word stands for, "$" for any dollar, or "".
func currencyOf(word string) string {
	switch word = strings.ToUpper(strings.Trim(norm.NFKC.String(word), " .")); word {
	case "€", "EURO", "EUROS":
		return "EUR"
	case "£":
		return "GBP"
	case "₹":
		return "INR"
	case "US$", "US DOLLAR":
		return "USD"
	case anyDollar:
		return anyDollar
	}
	if len(word) == 3 && strings.Trim(word, "ABCDEFGHIJKLMNOPQRSTUVWXYZ") == "" {
		return word
	}
	return ""
}

// currencyIn reads a cell or an argument that should name a currency. A name
// that is not known stays, so that it matches only itself.
func currencyIn(text string) string {
	if code := currencyOf(text); code != "" || isCurrencyMark(text) {
		return code
	}
	return strings.ToUpper(strings.Trim(norm.NFKC.String(text), "- "))
}

const anyDollar = "$"

func isDollar(code string) bool {
	return among("USD CAD AUD NZD SGD HKD TWD MXN ARS CLP COP", code)
}
