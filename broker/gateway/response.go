package gateway

import (
	"net/http"
	"slices"
	"time"

	"postern/broker/wire"
)

// response is the answer to one HTTP request. It is plain JSON unless an event
// comes before the reply.
type response struct {
	http.ResponseWriter
	status    int
	streaming bool
	timeFrom  time.Time // when the write deadline was last set, which the server does on arrival
}

func (r *response) WriteHeader(status int) {
	r.status = status
	r.allowTime()
	r.ResponseWriter.WriteHeader(status)
}

// allowTime gives a slow reader a bounded time from now, however long the call took.
func (r *response) allowTime() {
	if time.Since(r.timeFrom) > time.Second {
		r.timeFrom = time.Now()
		_ = http.NewResponseController(r.ResponseWriter).SetWriteDeadline(r.timeFrom.Add(transferTimeout))
	}
}

// write has no error: a failure ends the request's context.
func (r *response) write(data []byte) {
	r.allowTime()
	if _, err := r.Write(data); err == nil && r.streaming {
		_ = http.NewResponseController(r.ResponseWriter).Flush()
	}
}

// event writes a frame to the stream; a nil one only shows that it is alive.
// A frame has no line break inside, so it cannot end its event early.
func (r *response) event(frame []byte) {
	if !r.streaming {
		r.streaming = true
		r.Header().Set("Content-Type", "text/event-stream")
		r.Header().Set("Cache-Control", "no-cache")
		r.Header().Set("X-Accel-Buffering", "no")
		r.WriteHeader(http.StatusOK)
	}
	if frame == nil {
		r.write([]byte(":\n\n"))
		return
	}
	r.write(slices.Concat([]byte("event: message\ndata: "), wire.TrimLineEnd(frame), []byte("\n\n")))
}

// finish writes the last frame. The status counts only if no event was sent.
func (r *response) finish(status int, frame []byte) {
	if r.streaming {
		r.event(frame)
		return
	}
	r.Header().Set("Content-Type", "application/json")
	r.WriteHeader(status)
	r.write(frame)
}

// reject turns away a request as a whole.
func (r *response) reject(status int, reason string) {
	r.finish(status, wire.NewError(nil, wire.CodeRefused, "Postern: "+reason))
}
