package reconcile

import (
	"slices"
	"strconv"
	"strings"
)

// Columns names a statement's columns, by heading or by number from 1. One
// that is left empty is found by its heading.
type Columns struct{ Date, Amount, Debit, Credit, Currency, Payee string }

// The headings that banks use, squashed, the best first.
const (
	dateHeadings = "transactiondate transdate dateoftransaction purchasedate belegdatum umsatzdatum transaktionsdatum dateoperation datedoperation datedeloperation " +
		"fechaoperacion date datum fecha data datetime timestamp starteddate created createdat bookingdate buchungstag buchungsdatum buchung " +
		"postingdate posteddate postdate posted dateposted completeddate clearingdate bokforingsdag valuedate wertstellung valutadatum valuta day"
	amountHeadings   = "billingamount billedamount amount transactionamount amt betrag umsatz montant montantdeloperation importe importo bedrag valor belopp belob kwota gross value sum total"
	debitHeadings    = "debit debits debitamount withdrawal withdrawals withdrawalamount withdrawalamt moneyout paidout out outflow charge charges spent soll belastung ausgang af debito cargo addebiti"
	creditHeadings   = "credit credits creditamount deposit deposits depositamount depositamt moneyin paidin in inflow refund refunds received haben gutschrift eingang bij credito abono accrediti"
	currencyHeadings = "billingcurrency currency currencycode ccy curr cur wahrung waehrung devise moneda divisa moeda munt"
	wayHeadings      = "debitcredit creditdebit drcr crdr dc debitorcredit creditdebitindicator balanceimpact sollhaben sh afbij direction type transactiontype"
	statusHeadings   = "status state transactionstatus statut estado balanceimpact"
	payeeHeadings    = "payee payeename merchant merchantname vendor counterparty counterpartyname partnername beneficiary recipient name empfanger empfaenger zahlungsempfanger " +
		"zahlungsempfangerin begunstigterzahlungspflichtiger begunstigterauftraggeber auftraggeberempfanger namezahlungsbeteiligter " +
		"naamtegenpartij handler beneficiaire description transactiondescription " +
		"details transactiondetails narrative narration particulars beschreibung verwendungszweck buchungstext libelle concepto descripcion " + //nolint:misspell // Spanish
		"descrizione descricao naamomschrijving omschrijving text transaction memo reference"
)

const none = -1

// layout is where a statement keeps what.
type layout struct {
	date, amount, debit, credit, currency, way int
	valuta                                     int // a value date in German, and the currency in Dutch, Italian and the Nordic languages
	status                                     []int
	payee                                      []int  // the one to show, then others that may name the payee
	headedCurrency                             string // as in "Amount (EUR)"
	width                                      int
}

// readsLike reports whether a row means the same under both layouts.
func (l *layout) readsLike(other *layout) bool {
	return l.date == other.date && l.amount == other.amount && l.debit == other.debit && l.credit == other.credit &&
		l.currency == other.currency && l.way == other.way && l.headedCurrency == other.headedCurrency && slices.Equal(l.payee, other.payee)
}

// findLayout reads a row as the headings. It reports false if the row lacks a
// date or an amount, or a column that the user named.
func findLayout(cells []string, named Columns) (l layout, ok bool) {
	headings, currencies := make([]string, len(cells)), make([]string, len(cells))
	for i, cell := range cells {
		headings[i], currencies[i] = readHeading(cell)
	}
	ok = true
	all := func(name, known string) []int {
		found := findColumns(cells, headings, name, known)
		ok = ok && (name == "" || len(found) > 0)
		return found
	}
	one := func(name, known string) int { return append(all(name, known), none)[0] }
	l = layout{
		date: one(named.Date, dateHeadings), amount: one(named.Amount, amountHeadings),
		debit: one(named.Debit, debitHeadings), credit: one(named.Credit, creditHeadings),
		currency: one(named.Currency, currencyHeadings), valuta: one("", "valuta"), way: one("", wayHeadings),
		status: all("", statusHeadings), payee: all(named.Payee, payeeHeadings), width: len(cells),
	}
	// Two columns say which way the money went, and one may not.
	if named.Debit != "" || named.Amount == "" && l.debit != none && (l.credit != none || l.amount == none) {
		l.amount = none
	} else {
		l.debit, l.credit = none, none
	}
	if money := max(l.amount, l.debit); ok && money != none && l.date != none {
		// Beside "Amount (USD)", a column of currencies is that of the price abroad.
		if named.Currency == "" && currencies[money] != "" && currencies[money] != anyDollar {
			l.currency, l.valuta = none, none
		}
		l.headedCurrency = currencies[money]
		return l, true
	}
	return l, false
}

// readHeading splits "Amount (EUR)" into "amount" and "EUR".
func readHeading(cell string) (heading, currency string) {
	name, unit, bracketed := strings.Cut(strings.ReplaceAll(cell, "[", "("), "(")
	if i := strings.LastIndexAny(cell, " _"); !bracketed && i > 0 && among("USD EUR GBP CHF CAD AUD NZD JPY INR SEK NOK DKK PLN EURO EUROS € £ $", strings.ToUpper(cell[i+1:])) {
		name, unit = strings.TrimSuffix(cell[:i], " in"), cell[i+1:]
	}
	return squash(name), currencyOf(strings.TrimRight(unit, ")] "))
}

// findColumns returns the column that the user named, or else those with a known heading, the best first.
func findColumns(cells, headings []string, name, known string) (found []int) {
	if number, err := strconv.Atoi(name); err == nil && 1 <= number && number <= len(cells) {
		return []int{number - 1}
	}
	for i, heading := range headings {
		if name == "" && among(known, heading) || name != "" && squash(name) == squash(cells[i]) {
			found = append(found, i)
		}
	}
	slices.SortStableFunc(found, func(a, b int) int { return rank(known, headings[a]) - rank(known, headings[b]) })
	return found
}
