package broker

import (
	"postern/audit"
	"postern/broker/wire"
	"postern/policy"
)

// What a server can make the log grow by, and so fill the disk with.
const (
	maxServerRefusals = 1000 // the rest are only counted
	maxServerPings    = 1000 // likewise, since a ping does nothing

	// Its other requests pass only with a record, so the rest of those are refused.
	serverRequests          = 10_000
	serverRequestsPerClient = 100 // more, for each request of the client's
)

// allowance counts what the server has used of those.
type allowance struct {
	refusals, pings  int
	requests, earned int
}

// recordsRefusal reports whether a refusal gets a record. A reply to nothing
// counts against the server, which can cancel a request that the client is answering.
func (t *turn) recordsRefusal(from *side, rule string) bool {
	if from == &t.client && rule != ruleUnasked {
		return true
	}
	t.used.refusals++
	return t.used.refusals <= maxServerRefusals
}

// recordsRequest reports whether an allowed request gets a record.
func (t *turn) recordsRequest(in *inbound) bool {
	switch {
	case in.from == &t.client:
		t.used.earned += serverRequestsPerClient
	case in.Method == wire.MethodPing:
		t.used.pings++
		return t.used.pings <= maxServerPings
	}
	return true
}

// spend counts a request of the server's, and objects to one too many.
func (a *allowance) spend(in *inbound) []policy.Decision {
	switch {
	case in.Method == wire.MethodPing && in.Kind == wire.Request:
	case a.requests >= serverRequests+a.earned:
		return []policy.Decision{Deny(ruleBusy, "the server has made too many requests of its own", "")}
	default:
		a.requests++
	}
	return nil
}

// recordOverflow says how much has no record of its own.
func (t *turn) recordOverflow() {
	if count := t.used.refusals - maxServerRefusals; count > 0 {
		t.event(audit.Event{Kind: "overflow", Count: int64(count), Detail: "more frames of the server were refused"})
	}
	if count := t.used.pings - maxServerPings; count > 0 {
		t.event(audit.Event{Kind: "overflow", Count: int64(count), Detail: "more pings of the server passed"})
	}
}
