package gateway

import (
	"errors"
	"net/http"
	"sync/atomic"
	"time"

	"postern/broker/gateway/auth"
)

// caller is the sender of one HTTP request.
type caller struct {
	*auth.Identity
	arrived   time.Time
	tenant    *tenant
	session   *session // nil before initialize, and for a stateless client
	stateless bool
	wantsLogs bool
	header    http.Header
	out       *response
	batched   bool         // its reply is one of several, so no event can precede it
	held      atomic.Int64 // bytes of its body and its replies
}

// revokedSince looks again unless the request was authenticated a moment ago.
func (c *caller) revokedSince() bool { return time.Since(c.arrived) > moment && c.Revoked() }

// moment is how long a look at a file stands for the present, on the path of a call.
const moment = 20 * time.Millisecond

// hears reports whether the caller may be sent a notification during its call.
func (c *caller) hears(method string) bool {
	return !c.stateless || c.wantsLogs && method == "notifications/message"
}

var errOverBudget = errors.New("this tenant has too much under way")

// hold counts bytes against the caller's tenant until the request is over.
func (c *caller) hold(size int) error {
	if c.tenant.bytes.Add(int64(size)) > maxTenantBytes {
		c.tenant.bytes.Add(-int64(size))
		return errOverBudget
	}
	c.held.Add(int64(size))
	return nil
}

// release gives back all that the caller holds.
func (c *caller) release() { c.tenant.bytes.Add(-c.held.Swap(0)) }
