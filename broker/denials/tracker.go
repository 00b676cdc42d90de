package denials

import (
	"fmt"
	"net"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"postern/internal/state"
	"postern/internal/termtext"
	"postern/isolate/egress"
)

// saveDelay keeps writes off the path of a refusal, and bounds their rate.
const saveDelay = 250 * time.Millisecond

// maxNotes keeps a server from filling stderr through Postern.
const maxNotes = 10

// Tracker follows the denials of one running server. It is safe for concurrent use.
type Tracker struct {
	dir    state.Dir
	server string // empty: a command with no name, for which nothing is saved
	note   func(string)

	mu          sync.Mutex
	refusals    []refusal // the newest first, each host once
	unreachable []string  // hosts that were noted
	noted       int
	unsaved     []Denial
	timer       *time.Timer
	saving      sync.Mutex
}

type refusal struct {
	egress.Event
	at time.Time
}

// Track returns a tracker that tells the user through note.
func Track(dir state.Dir, server string, note func(string)) *Tracker {
	return &Tracker{dir: dir, server: server, note: note}
}

// Granted forgets the denials of earlier sessions that this one's grants settle.
func (t *Tracker) Granted(settles func(Denial) bool) {
	if t.server != "" {
		_ = Forget(t.dir, t.server, settles) // 'postern status' reports a bad file.
	}
}

// Refused is for [egress.Config].
func (t *Tracker) Refused(event egress.Event) {
	t.mu.Lock()
	known := len(t.refusals)
	t.refusals = slices.DeleteFunc(t.refusals, func(r refusal) bool { return r.Event == event })
	isNew := len(t.refusals) == known && t.noted < maxNotes
	t.refusals = slices.Insert(t.refusals[:min(len(t.refusals), maxKept-1)], 0, refusal{event, time.Now()})
	if isNew {
		t.noted++
	}
	t.mu.Unlock()
	if event.Grant != "" {
		t.add(Denial{Flag: AllowHost, Value: event.Grant})
	}
	if isNew {
		t.note("refused " + t.describe([]egress.Event{event}))
	}
}

// Unreachable tells the user why a granted host gave the server only a reset.
func (t *Tracker) Unreachable(event egress.Event) {
	note := fmt.Sprintf("cannot reach %s: %s", event.Host, event.Detail)
	t.mu.Lock()
	isNew := len(t.unreachable) < maxNotes && !slices.Contains(t.unreachable, event.Host)
	if isNew {
		t.unreachable = append(t.unreachable, event.Host)
	}
	t.mu.Unlock()
	if isNew {
		t.note(note)
	}
}

// Explain returns the line for a failed call that began at since, or "" if no
// host was refused meanwhile.
func (t *Tracker) Explain(since time.Time) string {
	const maxNamed = 3
	t.mu.Lock()
	defer t.mu.Unlock()
	var events []egress.Event
	for _, refused := range slices.Backward(t.refusals) {
		if !refused.at.Before(since) && len(events) < maxNamed {
			events = append(events, refused.Event)
		}
	}
	if len(events) == 0 {
		return ""
	}
	return "postern: during this call the sandbox refused " + t.describe(events)
}

func (t *Tracker) describe(events []egress.Event) string {
	var hosts []string
	var grants []Denial
	for _, event := range events {
		host := termtext.Line(event.Host)
		if event.Port != 0 {
			host = net.JoinHostPort(host, strconv.Itoa(int(event.Port)))
		}
		hosts = append(hosts, fmt.Sprintf("%s (%s: %s)", host, event.Rule, event.Detail))
		if grant := (Denial{Flag: AllowHost, Value: event.Grant}); event.Grant != "" && !slices.Contains(grants, grant) {
			grants = append(grants, grant)
		}
	}
	if len(grants) == 0 {
		return strings.Join(hosts, ", ")
	}
	return strings.Join(hosts, ", ") + ". " + t.remedy(grants)
}

func (t *Tracker) remedy(grants []Denial) string {
	remedy := "To allow it, add"
	for _, grant := range grants {
		remedy += " " + grant.String()
	}
	if t.server != "" {
		remedy += " to Postern's flags, or have the user run this and restart the server: " + AllowCommand(t.server, grants)
	}
	return remedy
}

func (t *Tracker) add(denial Denial) {
	if t.server == "" {
		return
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	denial.Count, denial.Last = 1, time.Now().UTC().Truncate(time.Second)
	t.unsaved = merge(t.unsaved, denial)
	if t.timer == nil {
		t.timer = time.AfterFunc(saveDelay, t.Save)
	}
}

// Save stores now what would be stored shortly.
func (t *Tracker) Save() {
	t.saving.Lock()
	defer t.saving.Unlock()
	t.mu.Lock()
	unsaved := t.unsaved
	t.unsaved = nil
	if t.timer != nil {
		t.timer.Stop()
	}
	t.timer = nil
	t.mu.Unlock()
	if len(unsaved) == 0 {
		return
	}
	err := update(t.dir, t.server, func(list []Denial) []Denial {
		for _, denial := range slices.Backward(unsaved) {
			list = merge(list, denial)
		}
		return list
	})
	if err != nil {
		t.note("'postern status' will lack some denials: " + err.Error())
	}
}
