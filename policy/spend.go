package policy

import (
	"fmt"
	"math/big"
	"slices"
	"strings"
)

// spender says where the calls of some tools keep a payment's details.
type spender struct {
	tools                   []toolGlob
	amount, currency, payee string // names of arguments
	defaultCurrency         string
	decimals                int // 2 if the amount counts cents
}

// Spend is the payment that a call makes.
type Spend struct {
	Amount   string // a plain decimal, without exponent
	Currency string
	Payee    string
}

// Spend returns the payment of a call, if the policy says that its tool spends.
// [Policy.Decide] refuses such a call when it has no single, readable amount.
func (p *Policy) Spend(a Action) (Spend, bool) {
	if len(p.spenders) == 0 || !a.IsCall() {
		return Spend{}, false
	}
	s := p.plan(a.Server, a.Tool).spender
	if s == nil {
		return Spend{}, false
	}
	spend, unclear := s.read(p.arguments(&a))
	// The payment goes into the log, also when the call is refused for a secret.
	redact := func(text string) string {
		out, _ := a.scanner().RedactText([]byte(text))
		return string(out)
	}
	spend.Currency, spend.Payee = strings.ToUpper(redact(spend.Currency)), redact(spend.Payee)
	return spend, unclear == ""
}

// read returns the payment, or the name of the argument that leaves it unclear.
func (s *spender) read(args *arguments) (spend Spend, unclear string) {
	amounts := args.lookup(foldKey(s.amount))
	if len(amounts) != 1 || amounts[0].asNumber() == nil {
		return Spend{}, s.amount
	}
	spend = Spend{Amount: s.decimal(amounts[0].asNumber()), Currency: s.defaultCurrency}
	for _, field := range []struct {
		name string
		to   *string
	}{{s.currency, &spend.Currency}, {s.payee, &spend.Payee}} {
		if field.name == "" {
			continue
		}
		switch values := slices.DeleteFunc(slices.Clone(args.lookup(foldKey(field.name))), func(v *value) bool { return v.kind == 'n' }); {
		case len(values) > 1 || len(values) == 1 && values[0].kind == unreadable:
			return Spend{}, field.name
		case len(values) == 1:
			*field.to = values[0].text
		}
	}
	return spend, ""
}

func (s *spender) decimal(n *number) string {
	if s.decimals == 0 && !strings.ContainsAny(n.text, "eE") {
		return n.text
	}
	unit := new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(s.decimals)), nil)
	amount := new(big.Rat).Quo(n.exact(), new(big.Rat).SetInt(unit))
	digits, _ := amount.FloatPrec()
	return amount.FloatString(max(digits, s.decimals))
}

func (p *Policy) checkSpend(pl *plan, args *arguments) Decision {
	if pl.spender == nil {
		return Decision{}
	}
	if _, unclear := pl.spender.read(args); unclear != "" {
		return Decision{
			Verdict: Deny, Rule: "spend",
			Reason: fmt.Sprintf("This tool spends money, and the payment cannot be recorded: the argument %q is missing, repeated or unreadable.", unclear),
			Remedy: "Give it once, and write an amount as a plain number such as 12.50.",
		}
	}
	return Decision{}
}
