package reconcile

import (
	"cmp"
	"fmt"
	"slices"

	"postern/audit"
)

// Status is how a line of the reconciliation came out.
type Status string

const (
	Matched Status = "matched"
	Ghost   Status = "ghost"  // charged, and never authorized
	Unpaid  Status = "unpaid" // authorized, and not charged
	Refund  Status = "refund" // money came in
)

// Statuses lists them in reading order.
func Statuses() []Status { return []Status{Matched, Ghost, Unpaid, Refund} }

// Rules say what counts as the same payment, beyond the exact amount and currency.
type Rules struct {
	// Window is how many days after its call a charge may be dated. It may also
	// be dated one day before, since a bank has its own time zone.
	Window      int
	IgnorePayee bool
	Aliases     []Alias
}

// Alias says how the statement names a payee.
type Alias struct{ Payee, OnStatement string }

// Line is a line of the statement, a payment, or the two together.
type Line struct {
	Status  Status   `json:"status"`
	Entry   *Entry   `json:"statement,omitzero"`
	Payment *Payment `json:"call,omitzero"`
	Note    string   `json:"note,omitempty"`
}

// Match pairs each charge with at most one payment. It returns the statement's
// lines in their order, and then the payments that are left.
func Match(entries []Entry, payments []Payment, rules Rules) []Line {
	m := matcher{rules: rules, settled: map[*Payment]bool{}}
	for i := range payments {
		m.payments = append(m.payments, &payments[i])
	}
	slices.SortStableFunc(m.payments, func(a, b *Payment) int { return a.Time.Compare(b.Time) })
	lines := make([]Line, len(entries))
	for i := range entries {
		if lines[i] = (Line{Status: Refund, Entry: &entries[i]}); !entries[i].Credit {
			lines[i].Status = Ghost
			m.charges = append(m.charges, &lines[i])
		}
	}
	slices.SortStableFunc(m.charges, func(a, b *Line) int { return cmp.Compare(a.Entry.Date, b.Entry.Date) })

	// The surest pairs are made first, so that a weaker one cannot take their
	// payment; and a call that failed is charged only if no other explains it.
	for _, pass := range m.passes() {
		m.pair(pass, func(p *Payment) bool { return !p.Refused && !failed(p) })
		m.pair(pass, func(p *Payment) bool { return !p.Refused && failed(p) })
	}
	m.explain()
	for _, p := range m.payments {
		if !m.settled[p] && !p.Refused {
			lines = append(lines, Line{Status: Unpaid, Payment: p, Note: m.whyUnpaid(p)})
		}
	}
	return lines
}

func failed(p *Payment) bool { return p.Outcome != "" && p.Outcome != audit.StatusOK }

type matcher struct {
	rules    Rules
	payments []*Payment // by time
	charges  []*Line    // by date
	settled  map[*Payment]bool
}

type pass struct {
	naming  naming
	unnamed bool // only for charges that name no payee
	note    string
}

func (m *matcher) passes() []pass {
	if m.rules.IgnorePayee {
		return []pass{{naming: anyName}}
	}
	aliases := map[string][]string{}
	for _, alias := range m.rules.Aliases {
		aliases[squash(alias.Payee)] = append(aliases[squash(alias.Payee)], wholeName(alias.OnStatement)...)
	}
	return []pass{
		{naming: func(payee string) []string { return append(wholeName(payee), aliases[squash(payee)]...) }},
		{naming: firstWord, note: "only the payee's first word agrees"},
		{naming: noName, note: "the call names no payee"},
		{naming: anyName, unnamed: true, note: "the statement names no payee"},
	}
}

// search gives found, for each ghost, the earliest eligible payment within its
// window. With windows of one length, that leaves the most for later charges.
func (m *matcher) search(how pass, eligible func(*Payment) bool, found func(*Line, *Payment)) {
	x, amounts := index{}, map[string]bool{}
	for _, p := range m.payments {
		if !m.settled[p] && eligible(p) {
			if names := how.naming(p.Payee); len(names) > 0 {
				x.add(p, names)
				amounts[p.Amount.String()] = true
			}
		}
	}
	for _, line := range m.charges {
		e := line.Entry
		if len(x) == 0 || line.Status != Ghost || !amounts[e.Amount.String()] || how.unnamed && squash(e.description) != "" {
			continue
		}
		p := x.earliest(e, namesIn(e.description), func(p *Payment) bool { return m.settled[p] || p.day()+Day(m.rules.Window) < e.Date })
		if p != nil && p.day()-1 <= e.Date {
			found(line, p)
		}
	}
}

func (m *matcher) pair(how pass, eligible func(*Payment) bool) {
	m.search(how, eligible, func(line *Line, p *Payment) {
		line.Status, line.Payment, line.Note, m.settled[p] = Matched, p, how.note, true
		if failed(p) {
			line.Note = "charged although the call ended as " + p.Outcome
		}
	})
}

// explain notes what came close to a ghost.
func (m *matcher) explain() {
	m.search(pass{naming: anyName}, func(p *Payment) bool { return !p.Refused }, func(line *Line, p *Payment) {
		line.Note = fmt.Sprintf("an unpaid call has this amount for %q; if that is the same payee, say so with --alias", p.Payee)
	})
	m.search(m.passes()[0], func(p *Payment) bool { return p.Refused }, func(line *Line, p *Payment) {
		line.Note = "Postern stopped a call for this on " + p.day().String()
	})
}

func (m *matcher) whyUnpaid(p *Payment) string {
	switch {
	case failed(p):
		return "the call ended as " + p.Outcome
	case len(m.charges) == 0:
	case p.day()+Day(m.rules.Window) < m.charges[0].Entry.Date:
		return "before the statement's first charge"
	case p.day() > m.charges[len(m.charges)-1].Entry.Date:
		return "after the statement's last charge"
	}
	return ""
}
