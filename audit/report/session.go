package report

import (
	"cmp"
	"errors"
	"io"
	"maps"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"postern/audit"
)

// Sink takes rows. An error from it ends the reading.
type Sink interface {
	Row(*Row) error
	// Flush is called whenever more rows may take a while.
	Flush() error
}

// window is how much of a log, in bytes, rows may wait for an outcome before
// later rows go ahead of them. As much again may wait out of order.
const window = 4 << 20

// session turns one log into rows, joining each call with its outcome.
type session struct {
	reader *audit.Reader
	filter *Filter
	sink   Sink
	err    error // the sink's first

	base      Row  // what all its rows share
	heading   *Row // until it is shown
	started   bool
	queue     []*waiting
	queued    int                 // bytes
	open      map[uint64]*waiting // calls without an outcome, by line
	overtaken int                 // bytes of those that have left the queue
}

type waiting struct {
	Row
	seq       uint64 // what the line says its number is
	bytes     int
	overtaken bool
	shown     bool // as pending
	aged      bool // it has waited through a poll
}

func newSession(path string, source io.Reader, trust audit.Trust, filter *Filter, sink Sink) *session {
	s := &session{reader: audit.NewReader(source, trust), filter: filter, sink: sink, open: map[uint64]*waiting{}}
	s.reader.Result().File = path
	s.base.Session = strings.TrimSuffix(filepath.Base(path), audit.Extension)
	return s
}

// read takes in all signed lines that are there.
func (s *session) read() error {
	for s.err == nil {
		block, err := s.reader.Next()
		if errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return err
		}
		if s.take(block); !s.wanted() {
			break
		}
		s.err = cmp.Or(s.err, s.sink.Flush())
	}
	return s.err
}

// wanted is false for a log that a vouched-for header shows to be of no interest.
func (s *session) wanted() bool {
	return s.reader.Result().Vouched.Lines == 0 || s.filter.admitsSession(&s.base)
}

func (s *session) take(block audit.Block) {
	if !s.started {
		s.begin()
	}
	if !s.filter.admitsSession(&s.base) || s.filter.SessionsOnly && s.heading == nil {
		return
	}
	for line := range block.Lines() {
		// A line that is not JSON is a fault, which the end row reports.
		if record, err := line.Record(); err == nil {
			s.add(&record, line)
		}
	}
}

func (s *session) begin() {
	s.started = true
	result := s.reader.Result()
	heading := s.base
	if header := result.Session; header != nil {
		s.base.Session, s.base.Server, s.base.Tenant = header.ID, header.Server, header.Tenant
		heading = s.base
		heading.Time, heading.Kind, heading.Detail = header.Time, header.Kind, describe(header)
	}
	heading.Type, heading.Line, heading.Verified = RowSession, 1, result.Vouched.Lines > 0
	if s.heading = &heading; !s.filter.narrowsRows() && s.filter.admitsSession(&heading) && s.filter.admits(&heading) {
		s.showHeading()
	}
}

func (s *session) add(record *audit.Record, line audit.Line) {
	if call := s.open[record.Of]; call != nil && record.Type == audit.TypeOutcome {
		delete(s.open, record.Of)
		if call.setOutcome(record, line.Verified); call.overtaken {
			s.overtaken -= call.bytes
			s.show(&call.Row)
		}
		s.release(nil)
		return
	}
	row := &waiting{Row: s.base, seq: record.Seq, bytes: len(line.Text)}
	row.Time, row.Line, row.Verified, row.Server = record.Time, line.Number, line.Verified, cmp.Or(record.Server, s.base.Server)
	switch {
	case record.Type == audit.TypeDecision:
		if row.setDecision(record); record.Awaits() {
			s.open[record.Seq] = row
		}
	case record.Type == audit.TypeOutcome: // Its decision was given up on, or is not there.
		row.Type, row.Method = RowCall, "(outcome of line "+strconv.FormatUint(record.Of, 10)+")"
		row.setOutcome(record, line.Verified)
	case record.Type == audit.TypeEvent && record.Kind != audit.EventHeartbeat:
		row.setEvent(record)
	default:
		return
	}
	s.queue, s.queued = append(s.queue, row), s.queued+row.bytes
	s.release(nil)
}

// release shows the rows at the head of the queue that are complete. It passes
// over a call that still waits if the queue is too long, or if overdue says so.
func (s *session) release(overdue func(*waiting) bool) {
	for len(s.queue) > 0 {
		row := s.queue[0]
		switch {
		case s.open[row.seq] != row:
			s.show(&row.Row)
		case s.queued <= window && (overdue == nil || !overdue(row)):
			return
		case s.overtaken > window:
			delete(s.open, row.seq)
			s.show(&row.Row)
		default:
			row.overtaken, s.overtaken = true, s.overtaken+row.bytes
		}
		s.queue[0] = nil
		s.queue, s.queued = s.queue[1:], s.queued-row.bytes
	}
}

// poll shows as pending the calls that have waited since the last poll. Each
// is shown again when its outcome comes.
func (s *session) poll() {
	s.release(func(row *waiting) bool {
		if row.shown = row.aged; row.shown {
			s.show(&row.Row)
		}
		return row.shown
	})
	for _, row := range s.queue {
		row.aged = true
	}
}

// end shows all that is left, and the verdict on the log. That a log fails is
// shown whatever the filter, since the change may hide what is looked for.
func (s *session) end() error {
	if !s.wanted() {
		return s.err
	}
	s.take(s.reader.End())
	for _, seq := range slices.Sorted(maps.Keys(s.open)) {
		if row := s.open[seq]; row.overtaken && !row.shown {
			s.show(&row.Row)
		}
	}
	for _, row := range s.queue {
		s.show(&row.Row)
	}
	result := s.reader.Result()
	if result.Status == audit.Failed && matches(s.filter.Session, s.base.Session) {
		s.showHeading()
	}
	if s.heading == nil {
		last := s.base
		last.Type, last.Status, last.State, last.Detail = RowEnd, result.Status, result.State, result.Summary()
		if last.Verified = result.Status == audit.Verified; last.Verified {
			last.Time, last.Line = result.Seal.Time, result.Lines
			last.Detail += labelled("; ", result.Seal.Reason)
		}
		s.emit(&last)
	}
	return s.err
}

func (s *session) show(row *Row) {
	if s.filter.admits(row) {
		if s.showHeading(); !s.filter.SessionsOnly {
			s.emit(row)
		}
	}
}

func (s *session) showHeading() {
	if s.heading != nil {
		s.emit(s.heading)
		s.heading = nil
	}
}

func (s *session) emit(row *Row) {
	if s.err == nil {
		s.err = s.sink.Row(row)
	}
}
