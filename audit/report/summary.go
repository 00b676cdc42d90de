package report

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	"postern/audit"
)

// Limits that keep a summary, and so the page, small however long the logs are.
const (
	maxGroups  = 2000 // of each table; further ones are counted together
	maxLatest  = 500  // rows, and sessions
	maxBuckets = 4096
)

// Summary is a [Sink] that sums rows up for the page.
type Summary struct {
	Total    Tally
	Sessions int
	First    time.Time
	Last     time.Time

	tools, refusals, hosts groups
	buckets                map[int64]*Tally // by time, in units of width
	width                  int64            // microseconds
	latest                 []Row
	sessions               []SessionRow
}

// Tally counts calls or connections.
type Tally struct {
	Allowed    int       `json:"allowed"`
	Asked      int       `json:"asked"`
	Refused    int       `json:"refused"`
	Failed     int       `json:"failed"` // allowed, and ended otherwise than ok, or unreachable
	Unverified int       `json:"unverified"`
	Sent       int64     `json:"sent,omitzero"`
	Received   int64     `json:"received,omitzero"`
	Micros     int64     `json:"duration_us"`
	Slowest    int64     `json:"slowest_us"`
	Last       time.Time `json:"last,omitzero"`
}

func (t *Tally) count() int { return t.Allowed + t.Asked + t.Refused }

func (t *Tally) add(other *Tally) {
	t.Allowed, t.Asked, t.Refused = t.Allowed+other.Allowed, t.Asked+other.Asked, t.Refused+other.Refused
	t.Failed, t.Unverified = t.Failed+other.Failed, t.Unverified+other.Unverified
	t.Sent, t.Received = t.Sent+other.Sent, t.Received+other.Received
	t.Micros, t.Slowest = t.Micros+other.Micros, max(t.Slowest, other.Slowest)
	if other.Last.After(t.Last) {
		t.Last = other.Last
	}
}

func tallyOf(r *Row) Tally {
	t := Tally{Sent: r.Sent, Received: r.Received, Micros: r.Micros, Slowest: r.Micros, Last: r.Time}
	switch n := int(max(r.Count, 1)); {
	case r.Verdict == audit.Deny:
		t.Refused = n
	case r.Verdict == audit.Ask:
		t.Asked = n
	case strings.HasSuffix(r.Kind, "connection-failed"):
		t.Failed = n
	// Other kinds tell of a connection that is counted at its end, or of none.
	case r.Verdict == audit.Allow && (r.Type == RowCall || strings.HasSuffix(r.Kind, "connection")):
		t.Allowed = n
	}
	if r.Outcome != "" && r.Outcome != audit.StatusOK && r.Outcome != Pending {
		t.Failed = 1
	}
	if !r.Verified {
		t.Unverified = 1
	}
	return t
}

// Group is the tally of the rows that share a server, a name and perhaps a rule.
type Group struct {
	groupKey `json:",inline"`
	Tally    `json:",inline"`
}

type groupKey struct {
	Server string `json:"server"`
	Name   string `json:"name"`
	Rule   string `json:"rule,omitempty"`
}

type groups map[groupKey]*Group

func (g groups) add(key groupKey, t *Tally) {
	if g[key] == nil && len(g) >= maxGroups {
		key = groupKey{Name: "(all others)"}
	}
	if g[key] == nil {
		g[key] = &Group{groupKey: key}
	}
	g[key].add(t)
}

// sorted puts the busiest first.
func (g groups) sorted() []*Group {
	return slices.SortedFunc(maps.Values(g), func(a, b *Group) int {
		return cmp.Or(b.count()-a.count(), cmp.Compare(a.Server, b.Server), cmp.Compare(a.Name, b.Name), cmp.Compare(a.Rule, b.Rule))
	})
}

// SessionRow is a session's first and last row, and the tally of its calls.
type SessionRow struct {
	Start, End Row
	Calls      Tally
}

func NewSummary() *Summary {
	return &Summary{tools: groups{}, refusals: groups{}, hosts: groups{}, buckets: map[int64]*Tally{}, width: 1000}
}

// Tools, Refusals and Hosts return the tables of the page.
func (s *Summary) Tools() []*Group    { return s.tools.sorted() }
func (s *Summary) Refusals() []*Group { return s.refusals.sorted() }
func (s *Summary) Hosts() []*Group    { return s.hosts.sorted() }

func (s *Summary) Flush() error { return nil }

// Row takes the rows of one log after another, as [Read] gives them.
func (s *Summary) Row(r *Row) error {
	switch r.Type {
	case RowSession:
		if s.Sessions++; len(s.sessions) == 2*maxLatest {
			s.sessions = slices.Delete(s.sessions, 0, maxLatest)
		}
		s.sessions = append(s.sessions, SessionRow{Start: *r})
		return nil
	case RowEnd:
		s.sessions[len(s.sessions)-1].End = *r
		return nil
	}
	t := tallyOf(r)
	switch {
	case r.Type == RowCall:
		s.Total.add(&t)
		s.sessions[len(s.sessions)-1].Calls.add(&t)
		s.tools.add(groupKey{Server: r.Server, Name: r.Name()}, &t)
		s.plot(r.Time, &t)
	case r.Host != "":
		s.hosts.add(groupKey{Server: r.Server, Name: r.Host}, &t)
	}
	if r.Verdict == audit.Deny {
		s.refusals.add(groupKey{r.Server, r.Name(), r.Rule}, &t)
	}
	if len(s.latest) == 2*maxLatest {
		s.latest = s.Latest()
	}
	s.latest = append(s.latest, *r)
	return nil
}

// Latest returns the last calls and events of all sessions, oldest first.
func (s *Summary) Latest() []Row {
	slices.SortStableFunc(s.latest, func(a, b Row) int { return a.Time.Compare(b.Time) })
	s.latest = slices.Delete(s.latest, 0, max(len(s.latest)-maxLatest, 0))
	return s.latest
}

// plot counts a call in its stretch of time. Stretches double when there are too many.
func (s *Summary) plot(when time.Time, t *Tally) {
	if s.First.IsZero() || when.Before(s.First) {
		s.First = when
	}
	if when.After(s.Last) {
		s.Last = when
	}
	addAt(s.buckets, when.UnixMicro()/s.width, t)
	for len(s.buckets) > maxBuckets {
		wider := map[int64]*Tally{}
		for at, bucket := range s.buckets {
			addAt(wider, at/2, bucket)
		}
		s.buckets, s.width = wider, 2*s.width
	}
}

func addAt(buckets map[int64]*Tally, at int64, t *Tally) {
	if buckets[at] == nil {
		buckets[at] = new(Tally)
	}
	buckets[at].add(t)
}

// timeline shares the calls out over n equal stretches from First to Last.
func (s *Summary) timeline(n int) []Tally {
	bars := make([]Tally, n)
	first, last := s.First.UnixMicro()/s.width, s.Last.UnixMicro()/s.width
	for at, bucket := range s.buckets {
		bars[min(max((at-first)*int64(n)/(last-first+1), 0), int64(n-1))].add(bucket)
	}
	return bars
}
