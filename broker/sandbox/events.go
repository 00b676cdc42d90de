package sandbox

import (
	"sync"

	"postern/audit"
	"postern/isolate/egress"
)

func auditEvent(prefix string, event egress.Event) audit.Event {
	kind, verdict := "connection", audit.Allow
	switch event.Kind {
	case egress.Refused:
		verdict = audit.Deny
	case egress.Open, egress.Inbound, egress.Failed, egress.LookedUp:
		kind += "-" + string(event.Kind)
	}
	return audit.Event{
		Kind: prefix + kind, Host: event.Host, Port: int(event.Port), Sent: event.Sent, Received: event.Received,
		Verdict: verdict, Rule: event.Rule, Detail: event.Detail, Count: int64(event.Count),
	}
}

// Backlog holds events until there is a log. That comes second, because its
// first line names the tier and the package. The zero value is ready.
type Backlog struct {
	mu      sync.Mutex
	waiting []audit.Event
	deliver func(audit.Event)
}

// Record is for [Config].
func (b *Backlog) Record(event audit.Event) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.deliver == nil {
		b.waiting = append(b.waiting, event)
		return
	}
	b.deliver(event)
}

// Attach delivers the events so far, and all that follow. It is called once.
func (b *Backlog) Attach(deliver func(audit.Event)) {
	b.mu.Lock()
	defer b.mu.Unlock()
	for _, event := range b.waiting {
		deliver(event)
	}
	b.waiting, b.deliver = nil, deliver
}

// Empty reports whether no event is waiting.
func (b *Backlog) Empty() bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	return len(b.waiting) == 0
}
