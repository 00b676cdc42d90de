package gateway

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"

	"postern/broker/wire"
)

// readBody returns nil if it has answered the request.
func (c *caller) readBody(r *http.Request) []byte {
	if kind, _, _ := strings.Cut(r.Header.Get("Content-Type"), ";"); !strings.EqualFold(strings.TrimSpace(kind), "application/json") {
		c.out.reject(http.StatusUnsupportedMediaType, "send application/json")
		return nil
	}
	body, err := io.ReadAll(meter{http.MaxBytesReader(c.out.ResponseWriter, r.Body, wire.MaxFrame), c})
	switch _, tooLarge := errors.AsType[*http.MaxBytesError](err); {
	case err == nil:
		return body
	case tooLarge:
		c.out.reject(http.StatusRequestEntityTooLarge, wire.ErrTooLarge.Message)
	case errors.Is(err, errOverBudget):
		c.out.reject(http.StatusTooManyRequests, err.Error())
	default:
		c.out.reject(http.StatusRequestTimeout, fmt.Sprintf("the body did not arrive within %v", transferTimeout))
	}
	return nil
}

// meter counts a body against its tenant as it arrives.
type meter struct {
	body   io.Reader
	caller *caller
}

func (m meter) Read(p []byte) (int, error) {
	n, err := m.body.Read(p)
	if over := m.caller.hold(n); over != nil {
		m.caller.release() // at once, or bodies that arrive together would all fail
		return n, over
	}
	return n, err
}
