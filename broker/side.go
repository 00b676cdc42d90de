package broker

import (
	"io"
	"sync"

	"postern/broker/wire"
)

// side is the client or the server.
type side struct {
	name  string
	other *side

	// Each direction has its own ids. These are guarded by the session's lock.
	calls     map[wire.Key]*call // this side's requests that have no reply yet
	awaited   int                // how many of them hold up the end of the session
	abandoned []*call            // the cancelled ones, oldest first

	writing sync.Mutex
	out     io.Writer
	joined  []byte
	broken  chan struct{} // closed when a write has failed
}

func (p *side) open(name string, out io.Writer, other *side) {
	p.name, p.out, p.other = name, out, other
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
	if _, err := p.out.Write(data); err != nil {
		close(p.broken)
	}
}

func (p *side) isBroken() bool {
	select {
	case <-p.broken:
		return true
	default:
		return false
	}
}
