package policy

import (
	"cmp"
	"math/big"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
)

// number is a decimal, both as written and as a float reads it.
type number struct {
	text    string
	rounded float64
}

// parseNumber returns nil for all but a JSON number of a sane size.
func parseNumber(text string) *number {
	const longest, longestExponent = 100, 4
	_, exponent, _ := strings.Cut(strings.ToLower(text), "e")
	if raw := jsontext.Value(text); len(text) > longest || len(exponent) > longestExponent || raw.Kind() != '0' || !raw.IsValid() {
		return nil
	}
	rounded, err := strconv.ParseFloat(text, 64)
	if err != nil {
		return nil
	}
	return &number{text, rounded}
}

func (n *number) exact() *big.Rat {
	r, _ := new(big.Rat).SetString(n.text) // parseNumber checked the text
	return r
}

func (n *number) compareRounded(m *number) int { return cmp.Compare(n.rounded, m.rounded) }

func (n *number) compare(m *number) int {
	if order := n.compareRounded(m); order != 0 || n.text == m.text {
		return order // rounding keeps the order
	}
	return n.exact().Cmp(m.exact())
}

// asNumber reads a number, also one in quotes. It returns nil for spellings on
// which languages differ, such as 0x10, 010, 1_000 and 1,5.
func (v *value) asNumber() *number {
	if v.number == nil && (v.kind == '0' || v.kind == '"') {
		v.number = parseNumber(v.text)
	}
	return v.number
}
