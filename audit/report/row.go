// Package report shows people what happened in logs: as rows for a terminal,
// and as one HTML page. All text in a log is someone else's, and stays text.
package report

import (
	"cmp"
	"fmt"
	"net"
	"strconv"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"postern/audit"
	"postern/internal/termtext"
)

// The types of [Row].
const (
	RowSession = "session" // a log's beginning
	RowCall    = "call"    // a decision, with its outcome
	RowEvent   = "event"
	RowEnd     = "end" // a log's end, and the verdict on it
)

// Pending is the outcome shown for an allowed call that has none yet.
const Pending = "pending"

// Row is one thing that happened.
type Row struct {
	Type     string    `json:"type"`
	Time     time.Time `json:"time,omitzero"`
	Session  string    `json:"session"`
	Line     uint64    `json:"line,omitzero"`
	Verified bool      `json:"verified"`
	Server   string    `json:"server,omitempty"`
	Tenant   string    `json:"tenant,omitempty"`

	Origin    string         `json:"origin,omitempty"`
	Method    string         `json:"method,omitempty"`
	Tool      string         `json:"tool,omitempty"`
	Verdict   string         `json:"verdict,omitempty"`
	Rule      string         `json:"rule,omitempty"`
	Outcome   string         `json:"outcome,omitempty"`
	Micros    int64          `json:"duration_us,omitzero"`
	Redacted  []string       `json:"redacted,omitempty"`
	Spend     *audit.Spend   `json:"spend,omitzero"`
	Arguments jsontext.Value `json:"arguments,omitzero"`

	Kind     string       `json:"kind,omitempty"` // of an event or a session
	Host     string       `json:"host,omitempty"` // with its port
	Sent     int64        `json:"sent,omitzero"`
	Received int64        `json:"received,omitzero"`
	Count    int64        `json:"count,omitzero"` // of the events that this one stands for
	Detail   string       `json:"detail,omitempty"`
	Status   audit.Status `json:"status,omitempty"`
	State    audit.State  `json:"state,omitempty"`
}

// Duration is how long a call or an event took.
func (r *Row) Duration() time.Duration { return time.Duration(r.Micros) * time.Microsecond }

// Name says what a call or an event was.
func (r *Row) Name() string {
	if r.Type == RowEvent {
		return join(" ", r.Kind, r.Host)
	}
	if r.Type == RowCall && r.Method+r.Tool == "" {
		return "(unnamed message)"
	}
	if r.Method == "tools/call" || r.Origin == "hook" {
		return cmp.Or(r.Tool, r.Method)
	}
	return join(" ", r.Method, r.Tool)
}

// Note gives in words what has no column.
func (r *Row) Note() string {
	var spend, redacted, traffic, origin, times string
	if r.Spend != nil {
		spend = join(" ", "pays", r.Spend.Amount, r.Spend.Currency, labelled("to ", r.Spend.Payee))
	}
	if len(r.Redacted) > 0 {
		redacted = "redacted " + strings.Join(r.Redacted, ", ")
	}
	if r.Sent+r.Received > 0 {
		traffic = fmt.Sprintf("sent %s, received %s", size(r.Sent), size(r.Received))
	}
	if r.Origin == "server" {
		origin = "from the server"
	}
	if r.Count > 0 {
		times = termtext.Plural(r.Count, "time")
	}
	return join("; ", origin, times, spend, redacted, traffic, r.Detail, string(r.Arguments))
}

func (r *Row) setDecision(record *audit.Record) {
	r.Type, r.Origin, r.Method, r.Tool = RowCall, record.Origin, record.Method, record.Tool
	r.Verdict, r.Rule, r.Spend, r.Arguments = record.Verdict, record.Rule, record.Spend, record.Arguments
	if record.Awaits() {
		r.Outcome = Pending
	}
}

func (r *Row) setOutcome(record *audit.Record, verified bool) {
	r.Outcome, r.Micros, r.Redacted = record.Status, record.Micros, record.Redacted
	r.Detail, r.Verified = labelled("result: ", record.Rule), r.Verified && verified
}

func (r *Row) setEvent(record *audit.Record) {
	r.Type, r.Kind, r.Verdict, r.Rule = RowEvent, record.Kind, record.Verdict, record.Rule
	r.Host, r.Sent, r.Received, r.Micros = record.Host, record.Sent, record.Received, record.Micros
	if record.Port != 0 {
		r.Host = net.JoinHostPort(record.Host, strconv.Itoa(record.Port))
	}
	r.Detail, r.Count = join(": ", record.Path, record.Detail), record.Count
}

// describe says what a session was given.
func describe(s *audit.Session) string {
	list := func(label string, items []string) string { return labelled(label, strings.Join(items, ", ")) }
	return join("; ", labelled("sandbox ", s.Tier), list("without ", s.Missing), labelled("tenant ", s.Tenant),
		list("reads ", s.Grants.Read), list("writes ", s.Grants.Write), list("reaches ", s.Grants.Hosts),
		labelled("continues ", s.Continues))
}

func labelled(label, text string) string {
	if text == "" {
		return ""
	}
	return label + text
}

// join is strings.Join of the parts that are not empty.
func join(separator string, parts ...string) (text string) {
	for _, part := range parts {
		if text == "" {
			text = part
		} else if part != "" {
			text += separator + part
		}
	}
	return text
}

func size(bytes int64) string {
	switch {
	case bytes < 1<<10:
		return fmt.Sprintf("%d B", bytes)
	case bytes < 1<<20:
		return fmt.Sprintf("%.1f KiB", float64(bytes)/(1<<10))
	}
	return fmt.Sprintf("%.1f MiB", float64(bytes)/(1<<20))
}

// brief rounds a duration to about three digits.
func brief(d time.Duration) string {
	if d == 0 {
		return ""
	}
	unit := time.Microsecond
	for d >= 1000*unit && unit < time.Second {
		unit *= 10
	}
	return d.Round(unit).String()
}
