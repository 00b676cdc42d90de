package broker

import (
	"io"
	"sync"
	"sync/atomic"
	"time"

	"postern/broker/wire"
)

// side is the client or the server.
type side struct {
	name   string
	other  *side
	opened time.Time

	// Each direction has its own ids. These are guarded by the session's lock.
	calls     map[wire.Key]*call // this side's requests that have no reply yet
	awaited   int                // how many of them hold up the end of the session
	abandoned []*call            // the cancelled ones, oldest first

	awaitingInput atomic.Bool  // all that it has sent is dealt with
	sendingSince  atomic.Int64 // counted from opened; zero between writes

	writing sync.Mutex
	out     io.Writer
	joined  []byte
	broken  chan struct{} // closed when a write has failed
}

func (p *side) open(name string, out io.Writer, other *side) {
	p.name, p.out, p.other, p.opened = name, out, other, time.Now()
	p.calls, p.broken = map[wire.Key]*call{}, make(chan struct{})
}

// write sends frames, joining small ones into one system call.
func (p *side) write(frames [][]byte) {
	const joinUpTo = 64 << 10
	if len(frames) == 0 {
		return
	}
	p.writing.Lock()
	defer p.writing.Unlock()
	for _, frame := range frames {
		if len(p.joined)+len(frame) > joinUpTo {
			p.writeJoined()
		}
		if len(frame) > joinUpTo {
			p.send(frame)
		} else {
			p.joined = append(p.joined, frame...)
		}
	}
	p.writeJoined()
}

func (p *side) writeJoined() {
	if len(p.joined) > 0 {
		p.send(p.joined)
		p.joined = p.joined[:0]
	}
}

func (p *side) send(data []byte) {
	if p.isBroken() {
		return
	}
	p.sendingSince.Store(int64(time.Since(p.opened)))
	defer p.sendingSince.Store(0)
	if _, err := p.out.Write(data); err != nil {
		close(p.broken)
	}
}

// stalled returns how long the present write has waited for the side to read.
func (p *side) stalled() time.Duration {
	since := p.sendingSince.Load()
	if since == 0 {
		return 0
	}
	return time.Since(p.opened) - time.Duration(since)
}

func (p *side) isBroken() bool {
	select {
	case <-p.broken:
		return true
	default:
		return false
	}
}
