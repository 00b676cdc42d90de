package gateway

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"postern/broker"
)

// linkKey tells a tenant's links apart. Tokens with other scopes get another
// process, so that nothing a server holds in memory or announces can cross them.
type linkKey struct {
	server, scopes string
	stateless      bool // the clients' kind of protocol, and the one tried first
}

// crash is the back-off of a server that failed.
type crash struct {
	count int
	until time.Time
}

const (
	firstBackoff   = 250 * time.Millisecond
	longestBackoff = 30 * time.Second
	backoffWait    = 2 * time.Second // a shorter back-off is waited out, a longer one reported
	steadyAfter    = time.Minute     // a server that lived this long starts its back-off anew
)

var errFull = errors.New("the gateway runs as many servers as it may, and all are in use; try again")

// acquire returns a ready link for a caller, starting one if need be. The
// caller must release it.
func (g *Gateway) acquire(ctx context.Context, c *caller, server string) (*link, error) {
	key := linkKey{server, strings.Join(c.Scopes, " "), c.stateless}
	for {
		l, retry, err := g.find(c, key)
		if err != nil {
			return nil, err
		}
		if l != nil {
			retry = l.ready
		}
		select {
		case <-retry:
		case <-ctx.Done():
			err = ctx.Err()
		}
		switch {
		case l != nil && err == nil && l.failure == nil:
			return l, nil
		case l != nil:
			g.release(l)
			if err == nil && !l.probes { // or the next start does without the probe
				err = l.failure
			}
		}
		if err != nil {
			return nil, err
		}
	}
}

// find returns a link, or else a channel that closes when it is worth asking again.
func (g *Gateway) find(c *caller, key linkKey) (*link, <-chan struct{}, error) {
	g.mu.Lock()
	defer g.mu.Unlock()
	t := c.tenant
	l := t.links[key]
	if l == nil {
		if g.stopped {
			return nil, nil, errors.New("the gateway is shutting down")
		}
		if wait := time.Until(t.crashes[key.server].until); wait > backoffWait {
			return nil, nil, fmt.Errorf("the server %s keeps failing; the next start is in %v", key.server, wait.Round(time.Second))
		} else if wait > 0 {
			over := make(chan struct{})
			time.AfterFunc(wait, func() { close(over) })
			return nil, over, nil
		}
		if freed, err := g.makeRoom(t); freed != nil || err != nil {
			return nil, freed, err
		}
		l = g.startLink(t, key, c.Scopes)
	}
	l.users++
	return l, nil, nil
}

// makeRoom returns nothing if a tenant may start a server. Otherwise it stops
// the one unused for longest. No tenant holds more than half the places, or
// one for each server if that is more.
func (g *Gateway) makeRoom(t *tenant) (<-chan struct{}, error) {
	overShare := len(t.links) >= max(g.config.MaxServers/2, len(g.servers))
	if !overShare && len(g.running) < g.config.MaxServers {
		return nil, nil
	}
	var idlest *link
	for l := range g.running {
		if l.users == 0 && (!overShare || l.tenant == t) && (idlest == nil || l.used.Before(idlest.used)) {
			idlest = l
		}
	}
	if idlest == nil {
		return nil, errFull
	}
	idlest.stop()
	return idlest.done, nil
}

func (g *Gateway) release(l *link) {
	g.mu.Lock()
	defer g.mu.Unlock()
	l.users, l.used = l.users-1, time.Now()
}

// startLink and stop need the gateway's lock.
func (g *Gateway) startLink(t *tenant, key linkKey, scopes []string) *link {
	ctx, cancel := context.WithCancel(context.Background())
	l := newLink(g, t, key, cancel)
	t.links[key], g.running[l] = l, struct{}{}
	g.metrics.starts.Inc()
	g.work.Go(func() {
		defer close(l.done)
		config := g.servers[key.server]
		config.Kind, config.Quiet, config.Policy, config.Flags.AllowSampling = "gateway", true, g.config.Policy, g.config.AllowSampling
		config.Tenant, config.Receipts = t.id, t.receipts
		config.Service = &broker.Service{Scopes: scopes, UnknownToolFails: g.config.NoPrefix, Ending: l.fail}
		if err := l.run(ctx, config); err != nil {
			g.config.Notify(fmt.Sprintf("%s, for tenant %s: %v", key.server, t.id, err))
		}
		g.mu.Lock()
		defer g.mu.Unlock()
		delete(g.running, l)
	})
	return l
}

// stop takes a link out of service, and reports whether it was in service.
func (l *link) stop() bool {
	l.cancel()
	inService := l.tenant.links[l.key] == l
	if inService {
		delete(l.tenant.links, l.key)
	}
	return inService
}

// fail is stop for a link that nobody meant to stop. It comes before any caller
// hears of the failure, so that a retry gets a new server.
func (l *link) fail() {
	l.gateway.mu.Lock()
	defer l.gateway.mu.Unlock()
	if !l.stop() {
		return
	}
	l.gateway.metrics.crashes.Inc()
	if l.probes && !closed(l.ready) { // some servers exit on any first message but initialize
		l.tenant.noProbe[l.key.server] = true
	}
	last := l.tenant.crashes[l.key.server]
	if time.Since(l.started) > steadyAfter {
		last.count = 0
	}
	wait := min(firstBackoff<<min(last.count, 10), longestBackoff)
	l.tenant.crashes[l.key.server] = crash{last.count + 1, time.Now().Add(wait)}
}
