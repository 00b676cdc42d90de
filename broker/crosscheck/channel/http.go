package channel

import (
	"bytes"
	"cmp"
	"io"
	"net/http"

	"github.com/go-json-experiment/json/jsontext"

	"postern/broker/crosscheck/report"
	"postern/broker/wire"
)

// exchange is the HTTP client of one call. The SDKs decide when to retry; it
// keeps the last attempt, so that their failures are all judged alike.
type exchange struct {
	tried  bool
	err    error
	status int
	body   []byte
}

func (e *exchange) client() *http.Client {
	// A redirect would take the evidence and the key to a host that nobody chose.
	return &http.Client{Transport: e, CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
}

func (e *exchange) RoundTrip(request *http.Request) (*http.Response, error) {
	response, err := http.DefaultTransport.RoundTrip(request)
	if *e = (exchange{tried: true, err: err}); err != nil {
		return nil, err
	}
	defer response.Body.Close()
	e.status = response.StatusCode
	if e.body, e.err = io.ReadAll(io.LimitReader(response.Body, maxReply)); e.err != nil {
		return nil, e.err
	}
	received := *response
	received.Header.Set("Content-Type", "application/json") // the SDKs read nothing else, and not every endpoint says it
	received.Body = io.NopCloser(bytes.NewReader(e.body))
	return &received, nil
}

// failure judges an SDK's error, and returns nil if all went well.
func (e *exchange) failure(err error) *report.Failure {
	const overloaded = 529
	switch {
	case err == nil && e.status < http.StatusMultipleChoices:
		return nil
	case !e.tried:
		return report.Failf(report.Unavailable, "%v", err)
	case e.err != nil:
		return report.Failf(report.Transport, "%v", e.err)
	case e.status < http.StatusMultipleChoices:
		return report.Failf(report.InvalidAnswer, "the reply is not in the provider's format: %s", e.body)
	}
	kind := report.Transport
	switch e.status {
	case http.StatusUnauthorized, http.StatusPaymentRequired, http.StatusForbidden, http.StatusNotFound,
		http.StatusTooManyRequests, http.StatusServiceUnavailable, overloaded:
		kind = report.Unavailable
	}
	return report.Failf(kind, "HTTP %d: %s", e.status, cmp.Or(e.errorMessage(), string(e.body)))
}

// errorMessage returns what the reply's error object says, if it has one.
func (e *exchange) errorMessage() string {
	if !jsontext.Value(e.body).IsValid() {
		return ""
	}
	return wire.String(wire.Get(e.body, "error", "message"))
}
