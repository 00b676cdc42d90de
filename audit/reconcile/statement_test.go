package reconcile

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"postern/audit/internal/logtest"
	_ "postern/internal/testkit" // seeds rapid
)

func day(text string) Day { return DayOf(logtest.Must(time.Parse(time.DateOnly, text))) }

func parse(text string, format Format) string {
	format.Today = day("2027-02-01")
	s, err := ParseStatement([]byte(text), format, nil)
	if err != nil {
		return err.Error()
	}
	var entries []string
	for _, e := range s.Entries {
		entries = append(entries, fmt.Sprintf("%s %s%s %s", e.Date, map[bool]string{true: "-"}[e.Credit], e.Amount, e.Payee))
	}
	return strings.Join(entries, "; ")
}

func TestBanksSpellOneStatementManyWays(t *testing.T) {
	const want = "2027-01-02 1234.50 Acme, Inc; 2027-01-15 9.99 Café; 2027-01-20 -9.99 Café refund"
	for name, text := range map[string]string{
		"plain":                "date,amount,payee\n2027-01-02,1234.50,\"Acme, Inc\"\n2027-01-15,9.99,Café\n2027-01-20,-9.99,Café refund\n",
		"negative, a type":     "Transaction Date,Post Date,Description,Type,Amount\r\n01/02/2027,01/04/2027,\"Acme, Inc\",Sale,-1234.50\r\n01/15/2027,01/16/2027,Café,Sale,-9.99\r\n01/20/2027,01/21/2027,Café refund,Return,9.99\r\n",
		"German":               "Umsätze;Karte 1234\nDatum;Betrag\n31.01.2027;1.234,50\n\nBuchungstag;Empfänger;Betrag (EUR);\n02.01.27;Acme, Inc;-1.234,50;\n;;;\n15.01.27;Café;-9,99 €;\n20.01.27;Café refund;+9,99;\nSaldo;;-1.234,50\n",
		"two columns":          "sep=\t\nDate\tDetails\tMoney out\tMoney in\tBalance\n2 Jan 2027\tAcme, Inc\t£1,234.50\t\t5\n15-JAN-27\tCafé\t9.99\t0.00\t5\n20 janv. 2027\tCafé refund\t-\t9.99\t5\n",
		"negative debits":      "Date|Name|Debit|Credit\rJan 2, 2027|Acme, Inc|-1 234,50|\r20270115|Café|-9,99|\rWed, January 20th 2027|Café refund|9,99|\r",
		"an indicator":         "Datum;Naam / Omschrijving;Af Bij;Bedrag (EUR)\n2027/1/2 9:30;Acme, Inc;Af;1,2345E+03\n2027-01-15T23:59:00-08:00;Café;Af;9,99E+00\n46407;Café refund;Bij;999e-2\n",
		"brackets":             "# export\n DATE , MERCHANT , AMOUNT \n02/01/2027, \"Acme, Inc\", $１'234.50\nDATE,MERCHANT,AMOUNT\n15/01/2027,Café,=\"9.99\"\n20/01/2027,Café refund,($9.99)\n3 rows\n",
		"a status":             "Started Date,Description,Amount,State\n2027-01-01,Opening balance,5,\n2027-01-02,\"Acme, Inc\",-1234.50,COMPLETED\n2027-01-03,Shop,-5,DECLINED\n2027-01-03,Shop,-6,REVERTED\n2027-01-15,Café,-9.99,PENDING\n2027-01-20,Café refund,9.99,COMPLETED\n",
		"an unknown payee":     "Date;Ref;Gegenseite;Débit euros;Deposit Amt.\n2027-01-02;1;Acme, Inc;1234,50;\n2027-01-15;2;Café;9,99;\n2027-01-20;3;Café refund;;9,99\n",
		"in and out":           "Date,Direction,Name,Amount\n2027-01-02,OUT,\"Acme, Inc\",1234.50\n2027-01-15,OUT,Café,9.99\n2027-01-20,IN,Café refund,9.99\n",
		"a wallet":             "Date,Name,Status,Gross,Balance Impact\n2027-01-02,\"Acme, Inc\",Pending,-1234.50,Memo\n2027-01-02,\"Acme, Inc\",Completed,-1234.50,Debit\n2027-01-15,Café,Completed,-9.99,Debit\n2027-01-20,Café refund,Completed,9.99,Credit\n",
		"a name and a purpose": "Buchungstag;Name Zahlungsbeteiligter;Verwendungszweck;Betrag\n01.01.2027;Previous Balance;;-5,00\n02.01.2027;Acme, Inc;1;-1234,50\n15.01.2027;Café;2;-9,99\n20.01.2027;Café refund;3;9,99\n",
		"a suffix":             "Date;Payee;Amount\n2/1/27;Acme, Inc;1,234.50\n15/1/27;Café;9.99 DR\n20/1/27;Café refund;9.99CR\n21/1/27;Opening balance;\n",
	} {
		if got := parse(text, Format{}); got != want {
			t.Errorf("%s: %s", name, got)
		}
	}
}

func TestAmbiguityNamesTheFlagThatSettlesIt(t *testing.T) {
	for _, c := range []struct {
		text, flag string
		format     Format
		want       string
	}{
		{"date,amount\n01/02/2027,5\n03/02/2027,6", "--date-order", Format{DateOrder: "mdy"}, "2027-01-02 5.00 ; 2027-03-02 6.00 "},
		{"date,amount\n01/02/27,5", "--date-order", Format{DateOrder: "dmy"}, "2027-02-01 5.00 "},
		{"date;amount\n2027-01-02;1.234", "--decimal", Format{Decimal: ','}, "2027-01-02 1234.00 "},
		{"date,amount\n2027-01-02,5\n2027-01-03,-6\n2027-01-04,-7", "--charges", Format{Charges: 1}, "2027-01-02 5.00 ; 2027-01-03 -6.00 ; 2027-01-04 -7.00 "},
		{"date,amount,payee\n2027-01-02,-5,Acme refund", "--charges", Format{Charges: 1}, "2027-01-02 -5.00 Acme refund"},
		{"date,amount,payee\n2027-01-02,5,Thank You Flowers\n2027-01-03,-6,A", "--charges", Format{Charges: 1}, "2027-01-02 5.00 Thank You Flowers; 2027-01-03 -6.00 A"},
		{"2027-01-02,5,*,Acme", "--date-column", Format{Columns: Columns{Date: "1", Amount: "2", Payee: "4"}}, "2027-01-02 5.00 Acme"},
		{"When,Cost\n2027-01-02,5", "--amount-column", Format{Columns: Columns{Date: "when", Amount: "COST"}}, "2027-01-02 5.00 "},
	} {
		if got := parse(c.text, Format{}); !strings.Contains(got, c.flag) {
			t.Errorf("%q: %s", c.text, got)
		}
		if got := parse(c.text, c.format); got != c.want {
			t.Errorf("%q with %s: %s", c.text, c.flag, got)
		}
	}
}

func TestARowWithoutMoneySettlesTheDateOrder(t *testing.T) {
	for _, idle := range []string{"01/31/2027,Ending balance,5,", "01/14/2027,Shop,5,Declined", "01/14/2027,Card check,0.00,"} {
		if got := parse("date,payee,amount,status\n01/04/2027,Acme,5,\n"+idle+"\n3 rows", Format{}); got != "2027-01-04 5.00 Acme" {
			t.Errorf("%s: %s", idle, got)
		}
	}
}

func TestTheCurrencyIsThatOfTheAmount(t *testing.T) {
	const abroad = "Date;Amount (USD);Original amount;Currency\n2027-01-04;21.80;19.99;EUR"
	for _, c := range []struct {
		text  string
		named Columns
		want  string
	}{
		{"Datum;Belopp;Valuta\n2027-01-04;-19,99;SEK", Columns{}, "19.99 SEK"},
		{"Datum;Betrag;Valuta\n04.01.2027;-19,99;05.01.2027", Columns{}, "19.99 "},
		{"Date;Amount ($);Currency\n2027-01-04;19.99;CAD", Columns{}, "19.99 CAD"},
		{abroad, Columns{}, "21.80 USD"},
		{abroad, Columns{Amount: "Original amount", Currency: "Currency"}, "19.99 EUR"},
	} {
		e := logtest.Must(ParseStatement([]byte(c.text), Format{Columns: c.named}, nil)).Entries[0]
		if got := e.Amount.String() + " " + e.Currency; got != c.want {
			t.Errorf("%q: got %q, want %q", c.text, got, c.want)
		}
	}
}

func TestASecondTableIsNotReadUnderTheFirstHeadings(t *testing.T) {
	const first = "Date,Payee,Debit,Credit\n2027-01-02,A,5,\nCard 2\n"
	for second, want := range map[string]string{
		"Date,Payee,Credit,Debit\n2027-01-03,B,,6":             "line 5: it belongs to a second table",
		"Date,Payee,Debit (EUR),Credit\n2027-01-03,B,6,":       "line 5: it belongs to a second table",
		"Posted,Name,Out,In\n2027-01-03,B,6,":                  "2027-01-02 5.00 A; 2027-01-03 6.00 B",
		"Date,Total\nDate,Payee,Debit,Credit\n2027-01-03,B,6,": "2027-01-02 5.00 A; 2027-01-03 6.00 B",
	} {
		if got := parse(first+second, Format{}); !strings.HasPrefix(got, want) {
			t.Errorf("%q: %s", second, got)
		}
	}
}

func TestARefundFollowsItsCharge(t *testing.T) {
	paid := []Payment{{Amount: logtest.Must(ParseAmount("12.50")), Currency: "EUR", Payee: "Müller GmbH"}}
	paid[0].Time = time.Date(2027, 1, 2, 12, 0, 0, 0, time.Local)
	for _, signs := range [][2]string{{"", "-"}, {"-", ""}} {
		text := fmt.Sprintf("date,payee,amount,currency\n2027-01-04,MUELLER,%[2]s12.50,EUR\n2027-01-03,Other,%[1]s7,EUR\n2027-01-02,MUELLER,%[1]s12.50,ＥＵＲ\n", signs[0], signs[1])
		lines := Match(logtest.Must(ParseStatement([]byte(text), Format{}, paid)).Entries, paid, Rules{Window: 7})
		if len(lines) != 3 || lines[0].Status != Refund || lines[1].Status != Ghost || lines[2].Status != Matched {
			t.Errorf("%s: %+v", text, lines)
		}
	}
}

func TestAChargeIsNeverPassedOver(t *testing.T) {
	for row, want := range map[string]string{
		"yesterday,Acme,5":                        "is not a date",
		",Total Wine,5":                           "is not a date",
		",Acme,5":                                 "is not a date",
		"2027-02-30,Acme,5":                       "is not a date",
		"2027-01-02,Acme,five":                    "is not an amount",
		"2027-01-02,Acme,1e999":                   "is not an amount",
		"2027-01-02,Acme,1.2.3":                   "is not an amount",
		"2027-01-02,Acme,5,50":                    "must be in quotes",
		"2027-01-02,Acme":                         "2 cells",
		"2027-01-02,\"A,5\n2027-01-03,\"B\",6":    "quote",
		"2027-01-02,Caf\xe9,5":                    "--encoding",
		"2027-01-02,A," + strings.Repeat("9", 99): "is not an amount",
	} {
		if got := parse("date,payee,amount\n"+row+"\n", Format{}); !strings.HasPrefix(got, "line 2") || !strings.Contains(got, want) {
			t.Errorf("%q: %s", row, got)
		}
	}
}

func TestAmountsSurviveEverySpelling(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		whole, cents := fmt.Sprint(rapid.Uint64().Draw(t, "whole")), rapid.IntRange(1, 99).Draw(t, "cents")
		marks := rapid.SampledFrom([][2]string{{",", "."}, {".", ","}, {"\u00a0", ","}, {"'", "."}, {"", ","}}).Draw(t, "marks")
		spelled := whole
		for i := len(whole) - 3; i > 0; i -= 3 {
			spelled = spelled[:i] + marks[0] + spelled[i:]
		}
		form := rapid.SampledFrom([]string{"%s", "-%s", "%s-", "(%s)", "€%s", "%s EUR", "-$%s", "Fr. %s", "−%s kr"}).Draw(t, "form")
		spelled = fmt.Sprintf(form, fmt.Sprintf("%s%s%02d", spelled, marks[1], cents))
		if got := parse("date;amount\n2027-01-02;"+spelled, Format{}); got != fmt.Sprintf("2027-01-02 %s.%02d ", whole, cents) {
			t.Fatalf("%s: %s", spelled, got)
		}
	})
}

func TestOversizedStatementsAreRefused(t *testing.T) {
	const head = "date,amount,payee\n2027-01-02,1.50,a\n"
	for want, rows := range map[string]string{
		"after line 2 is longer than 1 MiB": strings.Repeat(",", 16<<20),
		"a quote that is not closed":        `2027-01-02,1.50,"` + strings.Repeat("a,b\n", 1<<19),
		"more than 1000000 rows":            strings.Repeat("#\n", maxRows),
	} {
		if got := parse(head+rows, Format{}); !strings.Contains(got, want) {
			t.Errorf("want %q, got %.200q", want, got)
		}
	}
	if got := parse(head+"2027-01-03,2.50,"+strings.Repeat("b", maxRowBytes-100)+"\n2027-01-04,3.50,c", Format{}); !strings.HasSuffix(got, "3.50 c") {
		t.Errorf("just under the limit: got %.200q", got)
	}
}

// FuzzStatement: whatever is read, written again plainly, reads the same.
func FuzzStatement(f *testing.F) {
	f.Add("Date;Name;Debit;Credit\n2.1.27;a;1.234,50;\n15 Jan 2027;b;;,5\n")
	f.Add("title\ndate,amount,type\n01/15/2027,(5),sale\n46407,\"1,000.5\",cr\n")
	f.Fuzz(func(t *testing.T, text string) {
		first, err := ParseStatement([]byte(text), Format{Today: day("2027-02-01")}, nil)
		if err != nil {
			return
		}
		plain := "date,amount\n"
		for _, e := range first.Entries {
			plain += fmt.Sprintf("%s,%s\n", e.Date, e.Amount)
		}
		again, err := ParseStatement([]byte(plain), Format{Decimal: '.'}, nil)
		if err != nil || len(again.Entries) != len(first.Entries) {
			t.Fatalf("%v: %s", err, plain)
		}
		for i, e := range again.Entries {
			if e.Date != first.Entries[i].Date || e.Amount.String() != first.Entries[i].Amount.String() {
				t.Fatalf("%+v from %+v", e, first.Entries[i])
			}
		}
	})
}
