package audit

import (
	"maps"
	"slices"
)

// tally counts records and pairs outcomes with decisions. The members that it
// needs come first in their lines, so it decodes only rare events.
type tally struct {
	awaited map[uint64]struct{}
	// objection is the first fault of a log whose chain holds. It waits for
	// the end, since a broken chain would explain it better.
	objection *Fault
}

func (t *tally) object(fault *Fault) {
	if t.objection == nil {
		t.objection = fault
	}
}

func (t *tally) open() []uint64 { return slices.Collect(maps.Keys(t.awaited)) }

func (t *tally) count(line []byte, f *frame, into *Result) *Fault {
	var ok bool
	switch string(f.lineType) {
	case TypeDecision:
		ok = t.decision(f, &into.Counts)
	case TypeOutcome:
		ok = t.outcome(f, &into.Counts)
	case TypeEvent:
		ok = countEvent(line, f, into)
	}
	if !ok {
		return malformed(line, f.seq)
	}
	return nil
}

func (t *tally) decision(f *frame, counts *Counts) bool {
	verdict, rest, _ := cutWord(f.members, `,"verdict":"`)
	switch string(verdict) {
	case Allow:
		counts.Allowed++
		if _, noReply := cutPrefix(rest, `,"noreply":true`); !noReply {
			t.awaited[f.seq] = struct{}{}
		}
	case Ask:
		counts.Asked++
	case Deny:
		counts.Refused++
	default:
		return false
	}
	return true
}

func (t *tally) outcome(f *frame, counts *Counts) bool {
	of, _, ok := cutNumber(f.members, `,"of":`)
	before := len(t.awaited)
	if delete(t.awaited, of); len(t.awaited) == before {
		t.object(faultf(CheckPairing, f.seq, "this is an outcome of record %d, which awaits none", of))
	}
	counts.Outcomes++
	return ok
}

func countEvent(line []byte, f *frame, into *Result) bool {
	kind, _, ok := cutWord(f.members, `,"kind":"`)
	into.Counts.Events++
	switch string(kind) {
	case EventHeartbeat:
		into.Counts.Heartbeats++
	case EventGap, EventUnrecorded, EventForgotten:
		var event Record
		ok = decode(line, &event) == nil
		switch event.Kind {
		case EventGap:
			into.Counts.Gaps++
			into.Counts.GapMicros += event.Micros
		case EventUnrecorded:
			into.Counts.Unrecorded += event.Count
		case EventForgotten:
			into.forgotten = append(into.forgotten, event.Detail)
		}
	}
	return ok
}
