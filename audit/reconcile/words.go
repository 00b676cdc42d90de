package reconcile

import (
	"slices"
	"strings"
	"unicode"

	"golang.org/x/text/unicode/norm"
)

// fold takes case and accents off text, as card networks do to names.
func fold(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.Is(unicode.Mn, r) || r == '\'' || r == '’' {
			return -1
		}
		return unicode.ToLower(r)
	}, norm.NFKD.String(strings.ReplaceAll(text, "ß", "ss")))
}

// words returns the folded runs of letters and digits in text.
func words(text string) []string {
	return strings.FieldsFunc(fold(text), func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) })
}

// squash is text as one folded word.
func squash(text string) string { return strings.Join(words(text), "") }

// rank returns the place of word in a list that spaces separate, or -1.
func rank(list, word string) int {
	for at := 0; word != ""; at++ {
		next := strings.Index(list[at:], word)
		if next < 0 {
			break
		}
		at += next
		if end := at + len(word); (at == 0 || list[at-1] == ' ') && (end == len(list) || list[end] == ' ') {
			return at
		}
	}
	return -1
}

func among(list, word string) bool { return rank(list, word) >= 0 }

func mentions(text, list string) bool {
	return slices.ContainsFunc(words(text), func(word string) bool { return among(list, word) })
}

// directionOf reads a cell or a suffix that says which way money moved.
func directionOf(text string) direction {
	switch word := squash(text); {
	case among("dr d db dbit debit sale purchase charge withdrawal out outgoing s soll belastung lastschrift af debito cargo", word):
		return debit
	case among("cr c crdt credit refund return reversal deposit in incoming h haben gutschrift erstattung bij credito abono", word):
		return credit
	}
	return unstated
}

// nameWords returns the words of a payee that tell it from others.
func nameWords(payee string) []string {
	const common = "the inc llc ltd co corp corporation company gmbh ag sa sas sarl bv plc pty com net org io www http https and"
	all := words(payee)
	if telling := slices.DeleteFunc(slices.Clone(all), func(word string) bool { return among(common, word) }); len(telling) > 0 {
		return telling
	}
	return all
}
