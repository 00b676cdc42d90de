package broker

import (
	"bytes"
	"fmt"
	"slices"

	"postern/audit"
	"postern/policy/gate"
)

// turn collects what one goroutine has decided under the session's lock, to
// carry it out afterwards. All calls of a turn share one signature and sync.
type turn struct {
	*session
	readsServer bool
	view        gate.View
	passed      lockPass

	toClient, toServer [][]byte
	commit             bool
	gated              []gatedFrame
	outcomes           []audit.Outcome
	notes              []string
	strays             [][]byte
}

// gatedFrame is a request that may go on only once its decision is on disk.
type gatedFrame struct {
	call  *call
	index int // among the frames to its receiver
}

// turn runs decide under the lock, then carries out what it decided.
func (s *session) turn(decide func(*turn)) {
	t := turn{session: s}
	s.mu.Lock()
	decide(&t)
	s.mu.Unlock()
	t.flush()
}

func (t *turn) frames(to *side) *[][]byte {
	if to == &t.client {
		return &t.toClient
	}
	return &t.toServer
}

// send queues a frame, which must stay unchanged until the flush.
func (t *turn) send(to *side, frame []byte) {
	if !bytes.HasSuffix(frame, []byte("\n")) {
		frame = append(slices.Clip(frame), '\n')
	}
	*t.frames(to) = append(*t.frames(to), frame)
}

// sendRecorded queues a request behind the sync of its decision.
func (t *turn) sendRecorded(c *call, frame []byte) {
	t.commit = true
	t.gated = append(t.gated, gatedFrame{c, len(*t.frames(c.from.other))})
	t.send(c.from.other, frame)
}

// answer queues the reply to a call. A nil frame says that it gets none.
func (t *turn) answer(c *call, frame []byte) {
	t.answerTo(c.from, c.batch, frame)
	c.batch = nil
}

func (t *turn) answerTo(to *side, b *batch, frame []byte) {
	switch {
	case b != nil:
		for _, ready := range b.add(frame) {
			t.send(to, ready)
		}
	case frame != nil:
		t.send(to, frame)
	}
}

// note tells the user something once. A session says only so much, since a
// peer chooses how often there is cause.
func (t *turn) note(text string) {
	const maxNotes = 100
	if !t.noted[text] && len(t.noted) < maxNotes {
		t.noted[text] = true
		t.notes = append(t.notes, text)
	}
}

// flush records, then forwards. The caller must not hold the lock.
func (t *turn) flush() {
	if t.commit {
		if err := t.Log.Commit(); err != nil {
			t.withhold(err)
		}
	}
	for _, line := range t.strays {
		t.Stray(line)
	}
	for _, text := range t.notes {
		t.Notify(text)
	}
	t.client.write(t.toClient)
	if t.readsServer && len(t.toServer) > 0 {
		t.writeLater(slices.Clone(t.toServer))
	} else {
		t.server.write(t.toServer)
	}
	for _, outcome := range t.outcomes {
		_ = t.Log.Outcome(outcome) // see settle
	}
	select {
	case t.settled <- struct{}{}:
	default:
	}
	t.toClient, t.toServer, t.gated = emptied(t.toClient), emptied(t.toServer), emptied(t.gated)
	t.view, t.passed = gate.View{}, lockPass{}
	t.commit, t.outcomes, t.notes, t.strays = false, emptied(t.outcomes), nil, nil
}

// maxBacklog bounds the bytes that [session.writeLater] holds.
const maxBacklog = 4 << 20

// writeLater is for the goroutine that takes the server's output. A server may
// not read until that is taken, so it waits only when the backlog is full.
func (s *session) writeLater(frames [][]byte) {
	size := int64(16 << 10) // for the goroutine
	for _, frame := range frames {
		size = min(size+int64(len(frame)), maxBacklog)
	}
	if s.backlog.Acquire(s.ctx, size) == nil {
		go func() {
			defer s.backlog.Release(size)
			s.server.write(frames)
		}()
	}
}

// withhold refuses the calls whose decisions did not reach the disk.
func (t *turn) withhold(err error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.note(unrecorded(err))
	for _, gated := range t.gated {
		(*t.frames(gated.call.from.other))[gated.index] = nil
		t.fail(gated.call, audit.Outcome{Status: audit.StatusUnsent, Rule: ruleUnrecorded}, unrecorded(err))
	}
}

func unrecorded(err error) string {
	return fmt.Sprintf("refused, because the log cannot be written (rule %s): %v", ruleUnrecorded, err)
}

func emptied[T any](list []T) []T {
	clear(list)
	return list[:0]
}
