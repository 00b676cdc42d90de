package reconcile

import (
	"bytes"
	"cmp"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"unicode"

	"golang.org/x/text/unicode/norm"
)

const (
	separators = ",;\t|"
	// The headings must stand within this many rows and bytes.
	maxTitleRows  = 100
	maxTitleBytes = 64 << 10
	// A row takes far more memory than text, and so does each of its cells.
	maxRows     = 1_000_000
	maxRowBytes = 1 << 20
)

// row is a line of a statement that moves money, before its spellings are settled.
type row struct {
	line                 int
	date                 date
	dateText, amountText string
	figure               figure
	way                  direction
	fixed                bool // way needs no help from the sign
	currency             string
	payee, description   string
}

// idleRow is a line that moves no money. Its date still shows the order of day and month.
type idleRow struct {
	line int
	date date // zero if it has none
}

// table reads the rows of a CSV text.
type table struct {
	*csv.Reader
	source *io.LimitedReader // ends a row that goes on too long
	line   int
}

func newTable(text []byte, separator rune) *table {
	source := &io.LimitedReader{R: bytes.NewReader(text)}
	reader := csv.NewReader(source)
	reader.Comma, reader.FieldsPerRecord, reader.LazyQuotes, reader.TrimLeadingSpace = separator, -1, true, separator != '\t'
	return &table{Reader: reader, source: source}
}

// next returns the next row that is not empty, with its cells trimmed.
func (t *table) next() ([]string, error) {
	for {
		start := t.InputOffset()
		t.source.N = 2 * maxRowBytes
		cells, err := t.Read()
		if t.InputOffset()-start > maxRowBytes {
			return nil, fmt.Errorf("the row after line %d is longer than %d MiB; look for a quote that is not closed", t.line, maxRowBytes>>20)
		}
		if err != nil {
			return nil, err
		}
		t.line, _ = t.FieldPos(0)
		for i, cell := range cells {
			// Exports write ="…" or '… to keep a spreadsheet from converting a cell.
			if cell = strings.TrimFunc(cell, blank); strings.HasPrefix(cell, `="`) {
				cell = strings.Trim(cell[1:], `"`)
			}
			cells[i] = strings.TrimPrefix(cell, "'")
		}
		if slices.ContainsFunc(cells, func(cell string) bool { return cell != "" }) {
			return cells, nil
		}
	}
}

func blank(r rune) bool { return unicode.IsSpace(r) || unicode.Is(unicode.Cf, r) || r == '\x1a' }

// readRows finds the separator and the headings, and returns the rows below
// them.
func readRows(text []byte, named Columns) (rows []row, idle []idleRow, err error) {
	if bytes.IndexByte(text, '\r') >= 0 {
		text = bytes.ReplaceAll(bytes.ReplaceAll(text, []byte("\r\n"), []byte("\n")), []byte("\r"), []byte("\n"))
	}
	separator, start, l := findHeadings(text[:min(len(text), maxTitleBytes)], named)
	if start == 0 {
		return nil, nil, errors.New("found no row of headings with a date and an amount; name the columns, by heading or number, " +
			"with --date-column and --amount-column (or --debit-column and --credit-column), and --payee-column")
	}
	var headings []string
	latest := l // of the last headings, in a file with a table for each card or account
	filled := countFilled(text)
	if filled > maxRows {
		return nil, nil, fmt.Errorf("it has more than %d rows; export a shorter period", maxRows)
	}
	rows = make([]row, 0, filled)
	for t := newTable(text, separator); ; {
		cells, err := t.next()
		switch {
		case errors.Is(err, io.EOF):
			return rows, idle, nil
		case err != nil:
			return nil, nil, err
		case t.line < start:
			continue
		case slices.Equal(cells, headings), t.line == start && !l.isData(cells):
			headings, latest = cells, l
			continue
		case !latest.readsLike(&l) && latest.isData(cells):
			return nil, nil, fmt.Errorf("line %d: it belongs to a second table with other columns; save each table as a file of its own", t.line)
		}
		r, moves, err := l.read(cells, separator)
		if err != nil {
			return nil, nil, fmt.Errorf("line %d: %w", t.line, err)
		}
		if r.line = t.line; moves {
			rows = append(rows, r)
			continue
		}
		idle = append(idle, idleRow{t.line, r.date})
		if next, isHeadings := findLayout(cells, named); isHeadings && !l.isData(cells) {
			latest = next
		}
	}
}

// countFilled counts the lines that are more than empty cells.
func countFilled(text []byte) (n int) {
	for line := range bytes.Lines(text) {
		if len(bytes.TrimLeft(line, separators+"\" \n")) > 0 {
			n++
		}
	}
	return n
}

// findHeadings returns the line of the headings, or 0. Columns that are all
// named by number need none, and then it is the line of the first date.
func findHeadings(text []byte, named Columns) (separator rune, line int, best layout) {
	byNumber := allDigits(named.Date) && allDigits(cmp.Or(named.Amount, named.Debit))
	for _, candidate := range separators {
		t := newTable(text, candidate)
		for range maxTitleRows {
			cells, err := t.next()
			if err != nil {
				break
			}
			// A title block may have a date and a total too, but is narrower.
			l, ok := findLayout(cells, named)
			if ok && l.width > best.width && (!byNumber || l.isData(cells)) {
				separator, line, best = candidate, t.line, l
			}
			if separator == candidate && line < t.line && best.isData(cells) && len(best.payee) > 0 {
				break
			}
		}
	}
	return separator, line, best
}

func cellAt(cells []string, column int) string {
	if column == none || column >= len(cells) {
		return ""
	}
	return cells[column]
}

func (l *layout) isData(cells []string) bool {
	_, err := parseDate(cellAt(cells, l.date))
	return err == nil
}

// read reports false for a row that moves no money, such as a total. A row that
// may be a charge is never passed over: it is read, or it is an error.
func (l *layout) read(cells []string, separator rune) (r row, moves bool, err error) {
	if l.swallows(cells, separator) {
		return r, false, errors.New("a quote is not closed, and takes in the lines below")
	}
	r.dateText = cellAt(cells, l.date)
	r.date, err = parseDate(r.dateText)
	switch {
	case err != nil && (!l.hasFigure(cells) || l.isSum(cells) || strings.HasPrefix(cells[0], "#")):
		return row{}, false, nil
	case err != nil:
		return r, false, fmt.Errorf("%q %w; correct it, or name another column with --date-column", r.dateText, errNoDate)
	case len(cells) <= max(l.amount, l.debit) || strings.Join(cells[min(l.width, len(cells)):], "") != "":
		return r, false, fmt.Errorf("it has %d cells under %d headings; a cell that holds %q must be in quotes", len(cells), l.width, separator)
	}
	for _, column := range [...]struct {
		index int
		way   direction
	}{{l.amount, unstated}, {l.debit, debit}, {l.credit, credit}} {
		text := cellAt(cells, column.index)
		if strings.Trim(text, "-–— ") == "" {
			continue
		}
		figure, err := parseFigure(text)
		switch {
		case err != nil:
			return r, false, fmt.Errorf("%q %w; correct it, or name another column with --amount-column", text, err)
		case strings.Trim(figure.digits, "0.,") == "":
			continue
		case moves:
			return r, false, errors.New("it has both a debit and a credit")
		}
		r.figure, r.amountText, r.way, r.fixed, moves = figure, text, column.way, column.way != unstated, true
	}
	if r.way == unstated {
		r.way = cmp.Or(r.figure.direction, directionOf(cellAt(cells, l.way)))
	}
	r.currency = cmp.Or(currencyIn(cellAt(cells, l.currency)), currencyOf(cellAt(cells, l.valuta)), l.headedCurrency, r.figure.currency)
	for _, cell := range l.payeeCells(cells) {
		r.payee = cmp.Or(r.payee, norm.NFC.String(cell))
		r.description += cell + " "
	}
	void := slices.ContainsFunc(l.status, func(column int) bool { return among(voidStatuses, squash(cellAt(cells, column))) })
	return r, moves && !void && !among(balances, squash(r.payee)), nil
}

const (
	// PayPal lists a payment's authorization beside it, with the balance impact "Memo".
	voidStatuses = "declined denied rejected failed reverted cancelled canceled void voided expired abgelehnt storniert memo"
	// A dated balance needs its whole name: there are shops called Total and New Balance.
	balances = "openingbalance closingbalance beginningbalance startingbalance endingbalance previousbalance statementbalance " +
		"balanceforward balancebroughtforward balancecarriedforward anfangssaldo endsaldo"
)

// payeeCells returns the cells that may name the payee. If no heading says
// which, that is all other text: a charge without a payee fits any call.
func (l *layout) payeeCells(cells []string) (found []string) {
	for _, column := range l.payee {
		found = append(found, cellAt(cells, column))
	}
	if found != nil {
		return found
	}
	taken := append([]int{l.date, l.amount, l.debit, l.credit, l.currency, l.valuta, l.way}, l.status...)
	for column, cell := range cells {
		if !slices.Contains(taken, column) && strings.ContainsFunc(cell, unicode.IsLetter) {
			found = append(found, cell)
		}
	}
	return found
}

func (l *layout) hasFigure(cells []string) bool {
	return slices.ContainsFunc([]int{l.amount, l.debit, l.credit}, func(column int) bool {
		_, err := parseFigure(cellAt(cells, column))
		return err == nil
	})
}

// isSum reports whether a row without a date is a total or a balance. Where a
// payee could stand, one word is not enough: there is a shop called Total Wine.
func (l *layout) isSum(cells []string) bool {
	const (
		sums   = "total totals subtotal balance sum summe gesamt gesamtsumme saldo anfangssaldo endsaldo kontostand solde totaal totale"
		beside = " grand opening closing beginning ending new previous statement amount due of all for the period transactions charges debits credits alter neuer"
	)
	if text := cellAt(cells, l.date); text != "" {
		return mentions(text, sums)
	}
	return slices.ContainsFunc(cells, func(cell string) bool {
		return mentions(cell, sums) && !slices.ContainsFunc(words(cell), func(word string) bool { return !among(sums+beside, word) })
	})
}

// swallows reports whether a cell holds what looks like further rows.
func (l *layout) swallows(cells []string, separator rune) bool {
	for _, cell := range cells {
		_, rest, _ := strings.Cut(cell, "\n")
		for line := range strings.Lines(rest) {
			if inner := strings.Split(line, string(separator)); len(inner) > 1 && l.isData(inner) {
				return true
			}
		}
	}
	return false
}
