package reconcile

import (
	"bytes"
	"encoding/csv"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"postern/audit"
	"postern/audit/internal/logtest"
)

func pay(dayOfMonth int, amount, currency, payee, outcome string) Payment {
	return Payment{
		Time: time.Date(2027, 1, dayOfMonth, 12, 0, 0, 0, time.Local), Amount: logtest.Must(ParseAmount(amount)),
		Currency: currency, Payee: payee, Outcome: outcome, Refused: outcome == "refused",
	}
}

func reconciled(rows string, rules Rules, payments ...Payment) []Line {
	rows = strings.ReplaceAll("\n"+rows, "\n", "\n2027-01-")
	return Match(logtest.Must(ParseStatement([]byte("date,amount,payee"+rows), Format{}, payments)).Entries, payments, rules)
}

func TestMatch(t *testing.T) {
	acme, week := pay(10, "12.5", "USD", "Acme Cloud, Inc.", "ok"), Rules{Window: 7}
	for _, c := range []struct {
		rows     string
		rules    Rules
		payments []Payment
		want     string
	}{
		{"11,12.50,SQ *ACMECLOUD.COM 4402", week, []Payment{acme}, "matched"},
		{"09,$12.50,acme cloud", week, []Payment{acme}, "matched"},
		{"17,12.50,ACME 4402", week, []Payment{acme}, "matched"},
		{"11,12.50,", week, []Payment{acme}, "matched"},
		{"18,12.50,Acme Cloud", week, []Payment{acme}, "ghost unpaid"},
		{"08,12.50,Acme Cloud", week, []Payment{acme}, "ghost unpaid"},
		{"11,12.51,Acme Cloud", week, []Payment{acme}, "ghost unpaid"},
		{"11,12.5000000000000000001,Acme Cloud", week, []Payment{acme}, "ghost unpaid"},
		{"11,12.50 EUR,Acme Cloud", week, []Payment{acme}, "ghost unpaid"},
		{"11,12.50,Other Cloud Inc", week, []Payment{acme}, "ghost unpaid"},
		{"11,12.50,Other", Rules{Window: 7, IgnorePayee: true}, []Payment{acme}, "matched"},
		{"11,12.50,ACM* 77", Rules{Window: 7, Aliases: []Alias{{"acme cloud inc", "ACM"}}}, []Payment{acme}, "matched"},
		{"11,12.50,Acme Cloud\n11,12.50,Acme Cloud", week, []Payment{acme}, "matched ghost"},
		{"11,12.50,Acme Tools\n12,12.50,Acme Cloud", week, []Payment{acme}, "ghost matched"},
		{"11,-12.50,Acme Cloud\n12,12.50,Acme Cloud refund", week, []Payment{acme}, "matched refund"},
		{"11,5,CAFE MULLER", week, []Payment{pay(10, "5.00", "", "Café Müller", "ok")}, "matched"},
		{"11,5,Shop", week, []Payment{pay(10, "5", "USD", "Shop", "refused")}, "ghost"},
		{"11,5,Shop", week, []Payment{pay(10, "5", "USD", "Shop", "lost")}, "matched"},
	} {
		var got []string
		for _, line := range reconciled(c.rows, c.rules, c.payments...) {
			got = append(got, string(line.Status))
		}
		if strings.Join(got, " ") != c.want {
			t.Errorf("%q: got %s, want %s", c.rows, got, c.want)
		}
	}
}

func TestARetryIsTheCallThatWasCharged(t *testing.T) {
	lines := reconciled("11,5,Shop", Rules{Window: 7}, pay(9, "5", "", "Shop", "tool-error"), pay(10, "5", "", "Shop", "ok"))
	if lines[0].Payment.Outcome != "ok" || lines[1].Note != "the call ended as tool-error" {
		t.Fatalf("%+v", lines)
	}
}

func TestTotalsAreExact(t *testing.T) {
	total := Totals(reconciled("01,0.10,a\n01,0.20,b\n01,90071992547409.93,c", Rules{}))[Ghost]
	if got := total.Amounts[""].String(); got != "90071992547410.23" || total.Count != 3 {
		t.Fatal(got)
	}
}

func TestNoPairingLeavesFewerGhosts(t *testing.T) {
	days := rapid.SliceOfN(rapid.IntRange(1, 12), 1, 6)
	var most func(charges, calls []int, used int) int
	most = func(charges, calls []int, used int) (best int) {
		if len(charges) == 0 {
			return 0
		}
		for i, call := range calls {
			if used&(1<<i) == 0 && call-1 <= charges[0] && charges[0] <= call+2 {
				best = max(best, 1+most(charges[1:], calls, used|1<<i))
			}
		}
		return max(best, most(charges[1:], calls, used))
	}
	rapid.Check(t, func(t *rapid.T) {
		charges, calls := days.Draw(t, "charges"), days.Draw(t, "calls")
		var rows []string
		var payments []Payment
		for _, d := range charges {
			rows = append(rows, fmt.Sprintf("%02d,5,Shop", d))
		}
		for _, d := range calls {
			payments = append(payments, pay(d, "5", "USD", "Shop", "ok"))
		}
		totals, want := Totals(reconciled(strings.Join(rows, "\n"), Rules{Window: 2}, payments...)), most(charges, calls, 0)
		if totals[Matched].Count != want || totals[Ghost].Count != len(charges)-want || totals[Unpaid].Count != len(calls)-want {
			t.Fatalf("matched %d of a possible %d", totals[Matched].Count, want)
		}
	})
}

func TestTextCannotBecomeAFormula(t *testing.T) {
	for _, text := range []string{"=1+1", " +1", "-1", "@SUM(A1)", "\t=1", "\r=1", "a\n=1", "a;=1", "a,\"=1", "＝1"} {
		p := pay(1, "5", text, text, "ok")
		p.Tool, p.Server = text, text
		out := logtest.Must(CSV(Match(nil, []Payment{p}, Rules{})))
		for _, separator := range separators {
			reader := csv.NewReader(bytes.NewReader(out))
			reader.Comma, reader.LazyQuotes, reader.FieldsPerRecord = separator, true, -1
			for _, record := range logtest.Must(reader.ReadAll()) {
				for _, cell := range record {
					if strings.IndexAny(strings.TrimSpace(cell), "=+-@＝") == 0 {
						t.Errorf("%q split at %q gives the cell %q", text, separator, cell)
					}
				}
			}
		}
	}
}

func TestOnlySignedAndSentCallsAuthorize(t *testing.T) {
	home := logtest.NewHome(t)
	s := home.Start("shop")
	spend := func(verdict, amount string) audit.Seq {
		return s.Record(audit.Decision{Tool: "buy", Verdict: verdict, Spend: &audit.Spend{Amount: amount, Currency: "eur"}})
	}
	spend(audit.Ask, "1")
	s.Answer(spend(audit.Allow, "1"), audit.StatusOK, 0)
	spend(audit.Deny, "2")
	s.Answer(spend(audit.Allow, "3"), audit.StatusUnsent, 0)
	log, duplicate := s.End(), filepath.Join(t.TempDir(), "copy.jsonl")
	logtest.Check(t, os.WriteFile(duplicate, logtest.Must(os.ReadFile(log)), 0o600))

	var got []string
	for _, p := range logtest.Must(Payments([]string{log, duplicate}, home.Trust())) {
		got = append(got, fmt.Sprint(p.Amount, " ", p.Currency, " ", p.Refused))
	}
	if strings.Join(got, ", ") != "1.00 EUR false, 2.00 EUR true, 3.00 EUR true" {
		t.Error(got)
	}
	logtest.Edit(t, log, `"deny"`, `"allow"`)
	if _, err := Payments([]string{log}, home.Trust()); err == nil {
		t.Error("a changed log authorized a payment")
	}
}
