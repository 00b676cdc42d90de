package audit

import (
	"fmt"
	"slices"
	"strings"

	"postern/internal/termtext"
)

// Conclusion is the answer of one check.
type Conclusion struct {
	Result Finding `json:"result"`
	Detail string  `json:"detail"`
}

// Finding is how a check came out.
type Finding string

const (
	Holds   Finding = "ok"
	Partial Finding = "incomplete"
	Broken  Finding = "failed"
	Unknown Finding = "unknown" // the check could not be made, or only in part
)

// CheckNames lists the keys that [Report.Checks] may have, in reading order.
func CheckNames() []string {
	return []string{CheckSignatures, CheckChain, CheckSeals, CheckPairing, CheckSessions, CheckWitness, CheckTip}
}

// totals sums up a report's logs.
type totals struct {
	lines, vouched, witnessed uint64
	states                    map[State]int
	faults                    map[string]int
	late                      int
	behindWitness             bool // a log that should be wholly witnessed is not
}

func (r *Report) conclude(scope Scope) {
	t := totals{states: map[State]int{}, faults: map[string]int{}}
	for _, log := range r.Logs {
		r.Counts.add(log.Counts)
		t.lines, t.vouched, t.witnessed = t.lines+log.Lines, t.vouched+log.Vouched.Lines, t.witnessed+log.Witnessed
		t.states[log.State]++
		t.behindWitness = t.behindWitness || log.State != Open && log.Witnessed < log.Lines
		if log.Seal != nil && log.Seal.Late {
			t.late++
			t.vouched -= log.Seal.Found - log.Seal.Signed // Anyone could have added those.
		}
		if log.Fault != nil {
			t.faults[log.Fault.Check]++
			if r.Fault == nil {
				r.Fault = log.Fault
			}
		}
	}
	r.Checks = map[string]Conclusion{
		CheckSignatures: t.unlessFaults(CheckSignatures, Conclusion{Holds, fmt.Sprintf("a trusted key vouches for %d of %s", t.vouched, termtext.Plural(t.lines, "line"))}),
		CheckChain:      t.unlessFaults(CheckChain, Conclusion{Holds, "every line holds the hash of the one before"}),
		CheckSeals:      t.unlessFaults(CheckSeals, t.seals(scope.AllowOpen)),
		CheckPairing:    t.unlessFaults(CheckPairing, pairing(r.Counts)),
		CheckSessions:   r.sessions(scope.Trust.Anchors != nil),
		CheckWitness:    {Unknown, "none was asked, so the evidence is self-signed: whoever holds the key could have rewritten it"},
	}
	if scope.Trust.Anchors != nil {
		r.Checks[CheckWitness] = t.unlessFaults(CheckWitness, t.witness(r.Removed))
	}
	if scope.Tip != nil {
		r.Checks[CheckTip] = r.tip(*scope.Tip)
	}
	r.Status = Verified
	for _, check := range r.Checks {
		switch check.Result {
		case Broken:
			r.Status = Failed
		case Partial:
			r.Status = r.Status.Worse(Incomplete)
		}
	}
}

// unlessFaults returns sound if every log could be read to its end.
func (t *totals) unlessFaults(check string, sound Conclusion) Conclusion {
	unread := t.faults[CheckSignatures] + t.faults[CheckChain]
	switch {
	case t.faults[check] > 0:
		return Conclusion{Broken, "in " + termtext.Plural(t.faults[check], "log")}
	case unread > 0 && sound.Result == Holds:
		return Conclusion{Unknown, "not checked past the first bad line of " + termtext.Plural(unread, "log")}
	}
	return sound
}

func (t *totals) seals(allowOpen bool) Conclusion {
	c := Conclusion{Holds, fmt.Sprintf("%d sealed", t.states[Sealed])}
	if t.late > 0 {
		c.Detail += fmt.Sprintf(" (%d late, with 'log seal')", t.late)
	}
	for _, state := range []State{Open, Interrupted} {
		if t.states[state] == 0 {
			continue
		}
		c.Detail += fmt.Sprintf(", %d %s", t.states[state], state)
		if state == Interrupted || !allowOpen {
			c.Result = Partial
		}
	}
	return c
}

func pairing(counts Counts) Conclusion {
	detail := termtext.Plural(counts.Outcomes, "outcome") + ", each of one allowed call"
	if counts.Unanswered > 0 {
		return Conclusion{Unknown, detail + "; " + termtext.Plural(counts.Unanswered, "call") + " in unsealed logs without one"}
	}
	return Conclusion{Holds, detail + "; no call lacks one"}
}

func (r *Report) sessions(witnessed bool) Conclusion {
	removed, forgotten := 0, 0
	for _, removal := range r.Removed {
		if removal.Forgotten {
			forgotten++
		} else {
			removed++
		}
	}
	switch {
	case !r.Folder:
		return Conclusion{Unknown, "one file cannot show whether others were removed; verify its folder"}
	case removed > 0:
		return Conclusion{Broken, termtext.Plural(removed, "log") + " removed"}
	case len(r.Logs) == 0:
		return Conclusion{Partial, "the folder holds no logs"}
	}
	if id := forked(r.Logs); id != "" {
		return Conclusion{Broken, "two different logs are sealed under the id " + id}
	}
	var notes []string
	if forgotten > 0 {
		notes = append(notes, "the owner removed "+termtext.Plural(forgotten, "log")+" or more, and recorded that with 'log forget'")
	} else {
		notes = append(notes, "no log that another one names is missing")
	}
	if n := copies(r.Logs); n > 0 {
		notes = append(notes, "the figures include "+termtext.Plural(n, "duplicate")+" of another log here")
	}
	if !witnessed {
		notes = append(notes, "without a witness, removing the newest ones can go unseen")
	}
	return Conclusion{Holds, strings.Join(notes, "; ")}
}

// copies counts the logs whose id an earlier one has.
func copies(logs []*Result) (n int) {
	seen := map[string]bool{}
	for _, log := range logs {
		if log.Vouched.Lines == 0 {
			continue
		}
		if seen[log.Session.ID] {
			n++
		}
		seen[log.Session.ID] = true
	}
	return n
}

// forked returns an id that two logs with different ends share.
func forked(logs []*Result) string {
	tips := map[string]Hash{}
	for _, log := range logs {
		if log.State != Sealed {
			continue
		}
		if tip, ok := tips[log.Session.ID]; ok && tip != log.Tip {
			return log.Session.ID
		}
		tips[log.Session.ID] = log.Tip
	}
	return ""
}

func (t *totals) witness(removed []Removal) Conclusion {
	covered := fmt.Sprintf("co-signed %d of %s", t.witnessed, termtext.Plural(t.lines, "line"))
	switch {
	case slices.ContainsFunc(removed, func(r Removal) bool { return r.Witnessed }):
		return Conclusion{Broken, "it saw logs that are not here"}
	case t.behindWitness || t.witnessed == 0:
		return Conclusion{Partial, covered + "; the rest is self-signed until it catches up"}
	}
	return Conclusion{Holds, covered}
}

func (r *Report) tip(want Hash) Conclusion {
	if slices.ContainsFunc(r.Logs, func(log *Result) bool { return log.Fault == nil && log.Vouched.Lines > 0 && log.Vouched.Tip == want }) {
		return Conclusion{Holds, "a log ends in the given tip"}
	}
	return Conclusion{Broken, "no log ends in the given tip: it was cut short or replaced, or the tip is another log's"}
}

// Summary says in one sentence why the report has its status.
func (r *Report) Summary() string {
	if !r.Folder && r.Fault != nil {
		return r.Fault.Error()
	}
	if i := slices.IndexFunc(r.Logs, func(log *Result) bool { return log.Fault != nil }); i >= 0 {
		return r.Logs[i].File + ": " + r.Fault.Error()
	}
	cause := map[Status]Finding{Failed: Broken, Incomplete: Partial}[r.Status]
	for _, name := range CheckNames() {
		if check, ok := r.Checks[name]; ok && check.Result == cause && (r.Folder || name != CheckSeals) {
			return name + ": " + check.Detail
		}
	}
	if !r.Folder {
		return r.Logs[0].Summary()
	}
	return termtext.Plural(len(r.Logs), "log") + ": " + r.Checks[CheckSeals].Detail
}
