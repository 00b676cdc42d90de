package audit

import "time"

// What callers put into a log. The format grows only by new members and new
// event kinds, which older readers pass over. A member never changes meaning,
// and a new type of line needs a new [Version].

// Header describes a session. Nothing in it may be secret.
type Header struct {
	Kind    string   `json:"kind"` // serve, hook, gateway…
	Server  string   `json:"server,omitempty"`
	Tier    string   `json:"tier,omitempty"`    // of the sandbox
	Missing []string `json:"missing,omitempty"` // what that tier lacks
	Grants  Grants   `json:"grants,omitzero"`
	Policy  string   `json:"policy,omitempty"`  // its hash
	Served  string   `json:"served,omitempty"`  // root of the served set, if the tripwire is armed
	Package string   `json:"package,omitempty"` // what was installed to run the server
	Tenant  string   `json:"tenant,omitempty"`
}

// Grants is what a sandboxed server was given. Env holds names, never values.
type Grants struct {
	Read  []string `json:"read,omitempty"`
	Write []string `json:"write,omitempty"`
	Hosts []string `json:"hosts,omitempty"`
	Env   []string `json:"env,omitempty"`
}

// The verdicts of a [Decision].
const (
	Allow = "allow"
	Ask   = "ask"
	Deny  = "deny"
)

// Decision is the verdict on one message. An allowed one awaits exactly one
// [Outcome], unless NoReply is set.
type Decision struct {
	Origin  string // who sent it: client, server, hook
	Server  string // if not the header's
	Method  string
	Tool    string
	Verdict string
	Rule    string
	// Content is stored as a keyed hash. For a tool call it is the arguments
	// exactly as sent, which is what a person can later disclose.
	Content []byte
	// Arguments is JSON that is stored as it is, so it must be redacted.
	Arguments []byte
	Spend     *Spend
	NoReply   bool
}

// Spend is the payment that a call asks for, as the call spelled it.
type Spend struct {
	Amount   string `json:"amount"`
	Currency string `json:"currency,omitempty"`
	Payee    string `json:"payee,omitempty"`
}

// The statuses of an [Outcome].
const (
	StatusOK        = "ok"
	StatusError     = "error"      // a protocol error came back
	StatusToolError = "tool-error" // the tool reported failure
	StatusCancelled = "cancelled"
	StatusLost      = "lost"   // no answer was seen; the call may have run
	StatusUnsent    = "unsent" // the call never left
)

// Seq names a decision to the [Log] that recorded it. Until the log rolls over
// it is the line number.
type Seq uint64

// Outcome is how an allowed call ended.
type Outcome struct {
	Of       Seq
	Status   string
	Duration time.Duration
	Content  []byte   // the result or error exactly as passed on; stored as a keyed hash
	Rule     string   // the rule that changed or withheld the result
	Redacted []string // kinds of secret that were taken out
}

// The kinds of [Event] that readers sum up. Any other kind is only shown.
const (
	EventHeartbeat  = "heartbeat"
	EventGap        = "gap"        // Duration is the time since the last heartbeat
	EventUnrecorded = "unrecorded" // Count records found no room on the disk
	EventForgotten  = "forgotten"  // Detail is the id of a log that its owner removed
)

// Event is something that happened beside the calls, such as a connection.
type Event struct {
	Kind           string
	Server         string // if not the header's
	Host           string
	Port           int
	Sent, Received int64
	Verdict, Rule  string
	Path, Detail   string
	Duration       time.Duration
	Count          int64
}

// Link names a log by its id and the hash of its first line.
type Link struct {
	ID   string `json:"id"`
	Hash Hash   `json:"hash"`
}

// Session is the first line of a log: the caller's [Header], and what the
// writer adds to it.
type Session struct {
	Time      time.Time `json:"time"`
	Version   int       `json:"version"`
	ID        string    `json:"id"`
	Key       PublicKey `json:"key"`                 // a hint for choosing among trusted keys, never trusted itself
	After     Link      `json:"after,omitzero"`      // the log begun last in the same folder
	Continues string    `json:"continues,omitempty"` // the id of this session's previous file
	// Shared is the caller's name for a session that is written by [Append],
	// and so stays open while no process holds it.
	Shared string `json:"shared,omitempty"`
	Header `json:",inline"`
}
