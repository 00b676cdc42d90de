package gateway

import (
	"path/filepath"
	"sync"
	"sync/atomic"
	"time"

	"postern/audit"
	"postern/broker/wire"
	"postern/policy"
	"postern/policy/secrets"
)

// tenant is one subject of the issuer. All that it owns hangs off it.
type tenant struct {
	id       string
	receipts string
	bytes    atomic.Int64 // of the bodies and replies under way

	// Guarded by the gateway's lock.
	links    map[linkKey]*link
	crashes  map[string]crash // by server
	noProbe  map[string]bool  // servers that did not survive server/discover
	sessions map[*session]struct{}
	requests int
	used     time.Time

	logging sync.Mutex
	log     *audit.Log // of what the gateway itself refused; opened by the first refusal
}

// admit counts a request against its tenant, and returns nil if that has too
// much under way. The caller must call leave otherwise.
func (g *Gateway) admit(id string) *tenant {
	g.mu.Lock()
	defer g.mu.Unlock()
	t := g.tenants[id]
	if t == nil {
		t = &tenant{
			id: id, receipts: filepath.Join(g.config.State.Receipts(), "tenants", id),
			links: map[linkKey]*link{}, crashes: map[string]crash{}, noProbe: map[string]bool{}, sessions: map[*session]struct{}{},
		}
		g.tenants[id] = t
	}
	if t.requests >= maxTenantRequests {
		return nil
	}
	t.requests++
	return t
}

func (g *Gateway) leave(c *caller) {
	t := c.tenant
	c.release()
	g.mu.Lock()
	defer g.mu.Unlock()
	t.requests, t.used = t.requests-1, time.Now()
}

// recordRefusal signs a refusal that no link has seen. It stands even if the
// log cannot be written.
func (g *Gateway) recordRefusal(t *tenant, server string, message *wire.Message, decision policy.Decision) {
	record := audit.Decision{
		Origin: "client", Server: server, Method: withoutSecrets(message.Method),
		Verdict: audit.Deny, Rule: decision.Rule, Content: message.Params,
	}
	if message.Method == wire.MethodCall {
		record.Tool, record.Content = withoutSecrets(message.Name), message.Arguments
	}
	g.metrics.refusals.Inc()
	t.logging.Lock()
	defer t.logging.Unlock()
	var err error
	if t.log == nil {
		t.log, err = g.createLog(t.receipts, t.id)
	}
	if err == nil {
		_, err = t.log.Decide(record)
	}
	if err == nil {
		err = t.log.Commit()
	}
	if err != nil {
		g.config.Notify(err.Error())
	}
}

func withoutSecrets(name string) string {
	redacted, _ := secrets.New(nil).RedactText([]byte(name))
	return string(redacted)
}

func (t *tenant) sealLog(reason string) (err error) {
	t.logging.Lock()
	defer t.logging.Unlock()
	if t.log != nil {
		_, err = t.log.Seal(reason)
		t.log = nil
	}
	return err
}
