package reconcile

import (
	"bytes"
	"cmp"
	"encoding/csv"
	"strconv"
	"strings"
	"unicode"

	"postern/internal/termtext"
)

// Total sums the lines of one status.
type Total struct {
	Count   int               `json:"count"`
	Amounts map[string]Amount `json:"amounts"` // by currency
}

// Totals sums lines up, with an entry for every status.
func Totals(lines []Line) map[Status]*Total {
	totals := map[Status]*Total{}
	for _, status := range Statuses() {
		totals[status] = &Total{Amounts: map[string]Amount{}}
	}
	for _, line := range lines {
		total, facts := totals[line.Status], line.Facts()
		total.Count++
		total.Amounts[facts.Currency] = total.Amounts[facts.Currency].plus(facts.Amount)
	}
	return totals
}

// Facts returns the line's entry, completed from its payment. An unpaid one has no line number.
func (l Line) Facts() (e Entry) {
	p := l.Payment
	if l.Entry == nil {
		return Entry{Date: p.day(), Amount: p.Amount, Currency: p.Currency, Payee: p.Payee}
	}
	if e = *l.Entry; p != nil {
		e.Currency, e.Payee = cmp.Or(p.Currency, e.Currency), cmp.Or(e.Payee, p.Payee)
	}
	return e
}

// CSV returns lines as a table in which no cell can become a formula.
func CSV(lines []Line) ([]byte, error) {
	records := [][]string{{"status", "date", "amount", "currency", "payee", "statement_line", "authorized", "authorized_payee", "server", "tool", "session", "log_line", "note"}}
	for _, line := range lines {
		facts, number, call := line.Facts(), "", make([]string, 6)
		if line.Entry != nil {
			number = strconv.Itoa(facts.Line)
		}
		if p := line.Payment; p != nil {
			call = []string{p.day().String(), p.Payee, p.Server, p.Tool, p.Session, strconv.FormatUint(p.Line, 10)}
		}
		record := append([]string{string(line.Status), facts.Date.String(), facts.Amount.String(), facts.Currency, facts.Payee, number}, append(call, line.Note)...)
		for i, cell := range record {
			record[i] = inert(cell)
		}
		records = append(records, record)
	}
	var out bytes.Buffer
	err := csv.NewWriter(&out).WriteAll(records)
	return out.Bytes(), err
}

// inert puts an apostrophe before whatever a spreadsheet would compute: at the
// start of a cell, and after any separator that it may split the line at instead.
func inert(cell string) string {
	var out strings.Builder
	atStart := true
	for _, r := range strings.ReplaceAll(termtext.Line(cell), "\t", " ") {
		if atStart && strings.ContainsRune("=+-@＝＋－＠", r) {
			out.WriteByte('\'')
		}
		out.WriteRune(r)
		atStart = strings.ContainsRune(separators, r) || atStart && (unicode.IsSpace(r) || r == '"')
	}
	return out.String()
}
