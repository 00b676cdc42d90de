package egress

import (
	"sync"
	"time"
)

// Kind says what became of a connection.
type Kind string

const (
	Connected Kind = "connection" // it has ended, with these bytes
	Open      Kind = "open"       // it has lasted a while; its end is another event
	Inbound   Kind = "inbound"    // it came to a published port, and has ended
	Failed    Kind = "failed"     // the host is granted, but could not be reached
	LookedUp  Kind = "lookup"     // the host's resolver was asked for SRV or TXT records of a granted name
	Refused   Kind = "refused"
)

// Event is a connection or a refusal. Host is text from the process.
type Event struct {
	Kind           Kind
	Host           string
	Port           uint16 // 0 if the name was only looked up
	Sent, Received int64  // bytes out of and into the sandbox
	Rule, Detail   string
	Grant          string // the grant that would have allowed it, if one would
	Count          int    // how many events this one stands for, if they were added up
}

// OtherHosts is the Host of events that were added up across hosts.
const OtherHosts = "(other hosts)"

// The cap on events, for refusals and for all others apart, so that a flood of
// one cannot push the other out: a burst, and then one event per interval.
const (
	refusalBurst, otherBurst = 100, 1000
	interval                 = 5 * time.Second

	maxSums  = 16 // hosts that are told apart beyond the cap
	sumDelay = time.Minute
)

// journal delivers events within the cap. No byte or attempt is lost beyond
// it: they are added up by host, and delivered once a minute.
type journal struct {
	deliver func(Event)

	mu               sync.Mutex
	refusals, others lane
	timer            *time.Timer
}

type lane struct {
	paidUntil time.Time // each event moves it on by one interval
	sums      []Event
}

func newJournal(deliver func(Event)) *journal {
	if deliver == nil {
		deliver = func(Event) {}
	}
	return &journal{deliver: deliver}
}

func (j *journal) add(event Event) {
	j.mu.Lock()
	defer j.mu.Unlock()
	lane, burst := &j.others, time.Duration(otherBurst)
	if event.Kind == Refused {
		lane, burst = &j.refusals, refusalBurst
	}
	if lane.admit(time.Now(), burst*interval) {
		j.deliver(event)
		return
	}
	lane.sum(event)
	if j.timer == nil {
		j.timer = time.AfterFunc(sumDelay, j.flush)
	}
}

func (j *journal) flush() {
	j.mu.Lock()
	defer j.mu.Unlock()
	if j.timer != nil {
		j.timer.Stop()
	}
	for _, sum := range append(j.others.sums, j.refusals.sums...) {
		j.deliver(sum)
	}
	j.timer, j.others.sums, j.refusals.sums = nil, nil, nil
}

// admit lets an event pass unless the lane is as far ahead of now as its credit.
func (l *lane) admit(now time.Time, credit time.Duration) bool {
	if l.paidUntil.Before(now) {
		l.paidUntil = now
	}
	if l.paidUntil.Sub(now) >= credit {
		return false
	}
	l.paidUntil = l.paidUntil.Add(interval)
	return true
}

func (l *lane) sum(event Event) {
	for i := range l.sums {
		if sum := &l.sums[i]; sum.Kind == event.Kind && sum.Host == event.Host && sum.Port == event.Port && sum.Rule == event.Rule {
			sum.Count++
			sum.Sent += event.Sent
			sum.Received += event.Received
			return
		}
	}
	if len(l.sums) >= maxSums && (event.Host != OtherHosts || event.Port != 0) {
		l.sum(Event{Kind: event.Kind, Host: OtherHosts, Sent: event.Sent, Received: event.Received})
		return
	}
	event.Count = 1
	l.sums = append(l.sums, event)
}
