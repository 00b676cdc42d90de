// Package reconcile compares the spending that logs record with a card statement.
//
// Statements are read as banks export them. What a file leaves ambiguous is an
// error that names the flag which settles it; nothing is guessed from one line.
package reconcile

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"slices"
	"unicode/utf8"
)

// MaxStatement is the size of the largest statement that is read.
const MaxStatement = 32 << 20

// Format settles what a statement may leave open. All of it is optional but Today.
type Format struct {
	Columns   Columns
	DateOrder string // one of [DateOrders]
	Decimal   byte   // '.' or ','
	Charges   int    // the sign that charges have in a single column of amounts
	Currency  string // of lines that name none
	Today     Day
}

// Entry is a line of a statement.
type Entry struct {
	Line     int    `json:"line"`
	Date     Day    `json:"date"`
	Amount   Amount `json:"amount"` // never negative
	Currency string `json:"currency,omitempty"`
	Payee    string `json:"payee,omitempty"`
	Credit   bool   `json:"credit,omitzero"` // money came in

	description string // all that may name the payee
}

// Statement is what was read from a file.
type Statement struct {
	Entries []Entry
	Skipped []int // lines under the headings that move no money
}

// ParseStatement reads CSV text. If nothing in it says which sign charges have,
// the payments are a hint: charges are what they pay.
func ParseStatement(text []byte, format Format, payments []Payment) (*Statement, error) {
	if err := checkText(text); err != nil {
		return nil, err
	}
	rows, idle, err := readRows(text, format.Columns)
	if err != nil {
		return nil, err
	}
	if format.DateOrder == "" {
		if format.DateOrder, err = dateOrder(rows, idle, format.Today); err != nil {
			return nil, err
		}
	}
	mark := cmp.Or(format.Decimal, commonMark(rows))
	s := &Statement{Entries: make([]Entry, len(rows))}
	for _, r := range idle {
		s.Skipped = append(s.Skipped, r.line)
	}
	for i, r := range rows {
		e := Entry{Line: r.line, Currency: r.currency, Payee: r.payee, description: r.description}
		if e.Currency == "" || e.Currency == anyDollar {
			e.Currency = cmp.Or(currencyOf(format.Currency), e.Currency)
		}
		var ok bool
		if e.Date, ok = r.date.in(format.DateOrder); !ok {
			return nil, fmt.Errorf("line %d: %q %w with --date-order %s", r.line, r.dateText, errNoDate, format.DateOrder)
		}
		if e.Amount, err = r.figure.size(cmp.Or(format.Decimal, r.figure.mark(), mark)); err != nil {
			return nil, fmt.Errorf("line %d: %q %w", r.line, r.amountText, err)
		}
		s.Entries[i] = e
	}
	return s, markCredits(s.Entries, rows, format.Charges, payments)
}

func checkText(text []byte) error {
	if bytes.HasPrefix(text, []byte("PK\x03\x04")) || bytes.HasPrefix(text, []byte("%PDF")) || bytes.IndexByte(text, 0) >= 0 {
		return errors.New("it is not CSV text; export the statement as CSV, in UTF-8")
	}
	number := 0
	for line := range bytes.Lines(text) {
		if number++; !utf8.Valid(line) {
			return fmt.Errorf("line %d is not UTF-8; name the file's encoding, such as --encoding windows-1252", number)
		}
	}
	return nil
}

// commonMark returns the decimal mark that the rows prove, if they agree.
func commonMark(rows []row) (mark byte) {
	for _, r := range rows {
		if proved := r.figure.mark(); mark == 0 {
			mark = proved
		} else if proved != 0 && proved != mark {
			return 0
		}
	}
	return mark
}

// markCredits settles which way each line's money went.
func markCredits(entries []Entry, rows []row, charges int, payments []Payment) (err error) {
	negative := func(r row) bool { return r.figure.negative }
	signed := slices.ContainsFunc(rows, negative) && slices.ContainsFunc(rows, func(r row) bool { return !negative(r) })
	// One sign throughout means charges, unless every line reads as a refund.
	onlyRefunds := len(rows) > 0 && !slices.ContainsFunc(rows, func(r row) bool { return r.way != unstated || !readsAsCredit(r) })
	if charges == 0 && (signed || onlyRefunds) {
		if charges, err = chargeSign(entries, rows, payments); err != nil {
			return err
		}
	}
	for i, r := range rows {
		against := charges != 0 && r.figure.negative != (charges < 0)
		switch {
		case r.fixed:
			// A debit against its column's sign is a reversal.
			entries[i].Credit = r.way == credit || against
		case r.figure.direction != unstated, r.way != unstated && !signed:
			entries[i].Credit = r.way == credit
		default:
			entries[i].Credit = against
		}
	}
	return nil
}

func readsAsCredit(r row) bool {
	return mentions(r.description, "refund refunded erstattung gutschrift remboursement reembolso rimborso salary payroll gehalt") ||
		mentions(r.description, "thank") && mentions(r.description, "payment pymt autopay")
}

// chargeSign finds the sign of charges. Card issuers differ in this, and the
// wrong guess would hide every ghost.
func chargeSign(entries []Entry, rows []row, payments []Payment) (int, error) {
	authorized := map[string]bool{}
	for _, p := range payments {
		authorized[p.Amount.String()] = true
	}
	// Of the lines with a payment's amount the first is its charge; a later one may be its refund.
	first := map[string]Day{}
	for _, e := range entries {
		if day, ok := first[e.Amount.String()]; !ok || e.Date < day {
			first[e.Amount.String()] = e.Date
		}
	}
	var stated, worded, paid, most int // each a vote, by its sign
	for i, r := range rows {
		sign := 1
		if r.figure.negative {
			sign = -1
		}
		if r.fixed && r.way == credit {
			continue
		}
		stated, most = stated+sign*int(r.way), most+sign
		if amount := entries[i].Amount.String(); readsAsCredit(r) {
			worded -= sign
		} else if authorized[amount] && entries[i].Date == first[amount] {
			paid += sign
		}
	}
	if stated != 0 || rows[0].fixed {
		return cmp.Or(cmp.Compare(stated, 0), 1), nil
	}
	// The weaker signs must not disagree, and a majority alone must be three to one.
	votes := cmp.Compare(worded, 0) + cmp.Compare(paid, 0) + cmp.Compare(most, 0)
	agree := worded*paid >= 0 && worded*most >= 0 && paid*most >= 0
	if agree && votes != 0 && (worded != 0 || paid != 0 || 2*max(most, -most) >= len(rows)) {
		return cmp.Compare(votes, 0), nil
	}
	return 0, errors.New("it does not show which sign its charges have; say so with --charges positive or --charges negative")
}
