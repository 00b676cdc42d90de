package audit

import "fmt"

// Status is the verdict on evidence.
type Status string

const (
	Verified   Status = "VERIFIED"   // all is there, as it was signed
	Incomplete Status = "INCOMPLETE" // nothing is changed, but the end may be missing
	Failed     Status = "FAILED"     // something is changed, or is not signed by a trusted key
)

// Worse returns the graver of two statuses.
func (s Status) Worse(other Status) Status {
	if s == Failed || other == Verified {
		return s
	}
	return other
}

// State says how a log ends.
type State string

const (
	Sealed      State = "sealed"
	Open        State = "open"        // its session is running
	Interrupted State = "interrupted" // its writer died, or its end was cut off
	Damaged     State = "damaged"     // see its [Fault]
)

// The checks that verification makes, each of which is reported on its own.
const (
	CheckSignatures = "signatures"
	CheckChain      = "chain"
	CheckSeals      = "seals"
	CheckPairing    = "pairing"
	CheckSessions   = "sessions"
	CheckWitness    = "witness"
	CheckTip        = "tip"
)

// Fault is why a log fails.
type Fault struct {
	Check  string `json:"check"`
	Line   uint64 `json:"line"` // the first bad one
	Reason string `json:"reason"`
}

func (f *Fault) Error() string { return fmt.Sprintf("line %d: %s", f.Line, f.Reason) }

func faultf(check string, line uint64, format string, args ...any) *Fault {
	return &Fault{check, line, fmt.Sprintf(format, args...)}
}

// Position is the end of a line in a log.
type Position struct {
	Lines uint64 `json:"lines"`
	Size  int64  `json:"bytes"`
	Tip   Hash   `json:"tip"` // the hash of that line
}

// Anchor says that a log once reached a position, on the word of a witness.
type Anchor struct {
	ID string `json:"id"`
	Position
	Sealed bool `json:"sealed"`
}

// Counts sums up records.
type Counts struct {
	Allowed    uint64 `json:"allowed"`
	Asked      uint64 `json:"asked"`
	Refused    uint64 `json:"refused"`
	Outcomes   uint64 `json:"outcomes"`
	Unanswered uint64 `json:"unanswered"` // allowed calls that have no outcome yet
	Events     uint64 `json:"events"`
	Heartbeats uint64 `json:"heartbeats,omitzero"`
	Gaps       uint64 `json:"gaps,omitzero"`
	GapMicros  int64  `json:"gap_us,omitzero"`     // their total length
	Unrecorded int64  `json:"unrecorded,omitzero"` // records that found the disk full; such calls were refused
}

func (c *Counts) add(other Counts) {
	c.Allowed += other.Allowed
	c.Asked += other.Asked
	c.Refused += other.Refused
	c.Outcomes += other.Outcomes
	c.Unanswered += other.Unanswered
	c.Events += other.Events
	c.Heartbeats += other.Heartbeats
	c.Gaps += other.Gaps
	c.GapMicros += other.GapMicros
	c.Unrecorded += other.Unrecorded
}

// Result is what was found in one log.
type Result struct {
	File    string   `json:"file"`
	Status  Status   `json:"status"`
	State   State    `json:"state"`
	Fault   *Fault   `json:"fault,omitzero"`
	Session *Session `json:"session,omitzero"` // what line 1 claims; true if anything is vouched for
	Seal    *Seal    `json:"seal,omitzero"`
	// Position is how far the chain holds, and Vouched how far a signature covers it.
	Position
	Vouched   Position `json:"vouched"`
	Torn      int      `json:"torn_bytes,omitzero"` // of an unfinished last line
	Witnessed uint64   `json:"witnessed,omitzero"`  // lines
	Counts    Counts   `json:"counts"`

	first     Hash     // of line 1
	forgotten []string // ids of logs that were removed on purpose
}

// Summary says in one sentence how the log stands.
func (r *Result) Summary() string {
	vouched := fmt.Sprintf("%d of %d lines are vouched for", r.Vouched.Lines, r.Lines)
	if r.Torn > 0 {
		vouched += fmt.Sprintf(", and the last write is torn (%d bytes)", r.Torn)
	}
	switch {
	case r.Fault != nil:
		return r.Fault.Error()
	case r.State == Open:
		return "open, the session is still running; " + vouched
	case r.Lines == 0:
		return "the file holds no whole line, so nothing is vouched for"
	case r.State == Interrupted:
		return "no seal: the session was interrupted, or the end was cut off; " + vouched
	case r.Seal.Late:
		return fmt.Sprintf("interrupted, and sealed late with 'log seal' on %s; the session itself had signed %d of %d lines, and any more are lost",
			r.Seal.Time.Format("2006-01-02"), r.Seal.Signed, r.Seal.Found)
	}
	return fmt.Sprintf("sealed, %d lines", r.Lines)
}
