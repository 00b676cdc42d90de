package broker

import "postern/broker/wire"

// batch gathers the answers to one batch. Its members are decided and
// forwarded one by one, so the other side never has to read a batch.
type batch struct {
	pending int // answers to come, plus one until the last member is read
	answers [][]byte
	size    int
}

// expect announces one more answer. A nil batch is a message on its own.
func (b *batch) expect() {
	if b != nil {
		b.pending++
	}
}

// add takes one expected answer, nil if there will be none, and returns what
// is ready to send. Answers too large for one frame go out in several.
func (b *batch) add(answer []byte) (ready [][]byte) {
	if b.size+len(answer) >= wire.MaxFrame {
		ready = b.take(ready)
	}
	if answer != nil {
		b.answers = append(b.answers, append([]byte(nil), wire.TrimLineEnd(answer)...))
		b.size += len(answer) + 1
	}
	if b.pending--; b.pending == 0 {
		ready = b.take(ready)
	}
	return ready
}

func (b *batch) take(ready [][]byte) [][]byte {
	if len(b.answers) > 0 {
		ready = append(ready, wire.Array(b.answers...))
	}
	b.answers, b.size = nil, 0
	return ready
}
