package reconcile

import (
	"bytes"
	"cmp"
	"fmt"
	"time"

	"postern/audit"
)

// Payment is a call that policy marked as spending, and that was allowed or refused.
type Payment struct {
	Session  string    `json:"session"`
	Line     uint64    `json:"line"`
	Time     time.Time `json:"time"`
	Server   string    `json:"server,omitempty"`
	Tool     string    `json:"tool,omitempty"`
	Amount   Amount    `json:"amount"`
	Currency string    `json:"currency,omitempty"`
	Payee    string    `json:"payee,omitempty"`
	Outcome  string    `json:"outcome,omitempty"`
	// Refused is set if the call never left, so that it authorizes nothing.
	Refused bool `json:"refused,omitzero"`
}

func (p *Payment) day() Day { return DayOf(p.Time.Local()) }

// Payments returns the spending that signatures vouch for. A log that fails
// verification is an error, and a copy of a log adds nothing.
func Payments(paths []string, trust audit.Trust) ([]Payment, error) {
	c := collector{index: map[place]int{}}
	for _, path := range paths {
		c.awaited = 0
		result, err := audit.ReadFile(path, trust, c.visit)
		if err == nil && result.Fault != nil {
			err = result.Fault
		}
		if err != nil {
			return nil, fmt.Errorf("cannot reconcile with %s: %w", path, err)
		}
	}
	return c.payments, nil
}

type place struct {
	session string
	line    uint64
}

type collector struct {
	payments []Payment
	index    map[place]int
	awaited  int // outcomes of payments in the log at hand
}

func (c *collector) visit(log *audit.Result, block audit.Block) error {
	for line := range block.Lines() {
		// Most lines have nothing to do with money, and need no decoding.
		if !line.Verified || c.awaited == 0 && !bytes.Contains(line.Text, []byte(`,"spend":{`)) {
			continue
		}
		record, err := line.Record()
		if err == nil {
			err = c.add(log.Session, &record)
		}
		if err != nil {
			return fmt.Errorf("line %d: %w", line.Number, err)
		}
	}
	return nil
}

func (c *collector) add(session *audit.Session, record *audit.Record) error {
	if i, ok := c.index[place{session.ID, record.Of}]; ok {
		c.awaited--
		c.payments[i].Outcome, c.payments[i].Refused = record.Status, record.Status == audit.StatusUnsent
		return nil
	}
	if record.Spend == nil || record.Verdict == audit.Ask { // The answer is another decision.
		return nil
	}
	amount, err := ParseAmount(record.Spend.Amount)
	if err != nil && record.Verdict == audit.Allow {
		return fmt.Errorf("%q %w", record.Spend.Amount, err)
	} else if amount.sign() <= 0 {
		return nil
	}
	if record.Awaits() {
		c.awaited++
	}
	at := place{session.ID, record.Seq}
	if _, seen := c.index[at]; !seen {
		c.index[at] = len(c.payments)
		c.payments = append(c.payments, Payment{
			Session: session.ID, Line: record.Seq, Time: record.Time, Server: cmp.Or(record.Server, session.Server), Tool: record.Tool,
			Amount: amount, Currency: currencyIn(record.Spend.Currency), Payee: record.Spend.Payee,
			Refused: record.Verdict != audit.Allow,
		})
	}
	return nil
}
