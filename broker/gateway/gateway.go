// Package gateway puts the broker behind one authenticated Streamable HTTP
// endpoint, for many agents and servers.
//
// It decides and records nothing that the broker can. For each tenant, set of
// scopes and server it keeps a link: an ordinary sandboxed server with its own
// broker session and log, to which the gateway is the client. Requests from
// HTTP are multiplexed onto links, so calls that arrive together share a sync.
package gateway

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/net/netutil"

	"postern/audit"
	"postern/broker/gateway/auth"
	"postern/broker/launch"
	"postern/internal/state"
	"postern/policy"
	"postern/policy/approval"
)

// Config describes a gateway.
type Config struct {
	State    state.Dir
	Verifier *auth.Verifier
	Servers  []launch.Config // each with its Name
	NoPrefix bool            // the only server is offered as it is
	Policy   string

	AllowSampling bool

	Origins   []string // of the web pages that may call, beside the gateway's own
	LocalOnly bool     // refuse a Host that is not loopback

	MaxServers int
	Idle       time.Duration // until an unused server is stopped
	MinFree    int64         // bytes of disk below which nothing runs
	Grace      time.Duration // for calls in flight at shutdown
	Notify     func(text string)
}

// Limits that keep one caller from tying the gateway up.
const (
	maxConnections    = 4096
	maxHeader         = 64 << 10
	headerTimeout     = 5 * time.Second
	transferTimeout   = 30 * time.Second // to send a body, or to take one write
	maxTenantRequests = 1024
	maxTenantBytes    = 256 << 20
	maxTenantSessions = 1024
	sessionIdle       = 24 * time.Hour
	rollOverAt        = 256 << 20
)

// Gateway is a running gateway.
type Gateway struct {
	config       Config
	servers      map[string]launch.Config
	key          *audit.Key
	policy       *policy.Live
	heartbeat    *heartbeat
	disk         disk
	metrics      *metrics
	closing      chan struct{}  // closed when shutdown begins
	work         sync.WaitGroup // links, and logs being sealed
	lastPolicy   atomic.Pointer[policy.Policy]
	keysReported atomic.Int64 // the minute in which the operator was last told of missing keys

	mu       sync.Mutex // guards these, and the tenants' and links' bookkeeping
	tenants  map[string]*tenant
	sessions map[string]*session
	running  map[*link]struct{}
	stopped  bool // no more servers start
}

// New checks the configuration and opens the gateway's own log.
func New(config Config) (*Gateway, error) {
	g := &Gateway{
		config: config, servers: map[string]launch.Config{}, closing: make(chan struct{}),
		tenants: map[string]*tenant{}, sessions: map[string]*session{}, running: map[*link]struct{}{},
		disk: disk{path: config.State.Receipts(), floor: config.MinFree},
	}
	if err := checkNames(config.Servers, config.NoPrefix); err != nil {
		return nil, err
	}
	for _, server := range config.Servers {
		g.servers[server.Name] = server
	}
	var err error
	if g.policy, err = policy.Open(policy.Sources{State: config.State, File: config.Policy, Warn: config.Notify}); err != nil {
		return nil, err
	}
	advise(config, g.currentPolicy())
	if g.key, err = audit.LoadOrCreateKey(config.State.Key()); err != nil {
		return nil, err
	}
	if err := errors.Join(auth.PrepareRevocations(config.State), approval.Open(config.State).Prepare()); err != nil {
		return nil, err
	}
	log, err := g.createLog(config.State.Receipts(), "")
	if err != nil {
		return nil, err
	}
	g.heartbeat, g.metrics = startHeartbeat(config.State, log, config.Notify), newMetrics(g)
	return g, nil
}

// PublicKey verifies the gateway's logs.
func (g *Gateway) PublicKey() audit.PublicKey { return g.key.PublicKey() }

func (g *Gateway) createLog(dir, tenant string) (*audit.Log, error) {
	log, err := audit.Create(dir, g.key, audit.Header{Kind: "gateway", Tenant: tenant, Policy: g.currentPolicy().Hash()})
	if err == nil {
		log.RollOver(rollOverAt)
	}
	return log, err
}

// currentPolicy is the last valid one while the file is broken; calls are refused then.
func (g *Gateway) currentPolicy() *policy.Policy {
	p, _ := g.policy.Current()
	g.lastPolicy.Store(p)
	return p
}

// Limit bounds the connections of a listener for [Gateway.Serve]. TLS goes on top.
func Limit(listener net.Listener) net.Listener {
	return netutil.LimitListener(listener, maxConnections)
}

// Serve answers on listener until ctx ends. It then lets the calls in flight
// finish, stops the servers and seals every log.
func (g *Gateway) Serve(ctx context.Context, listener net.Listener) error {
	server := &http.Server{
		Handler: g.routes(), MaxHeaderBytes: maxHeader, ReadHeaderTimeout: headerTimeout,
		ReadTimeout: transferTimeout, WriteTimeout: transferTimeout, IdleTimeout: transferTimeout,
	}
	failed := make(chan error, 1)
	go func() { failed <- server.Serve(listener) }()

	beat, sweep := time.NewTicker(HeartbeatEvery), time.NewTicker(min(g.config.Idle/2, time.Minute))
	defer beat.Stop()
	defer sweep.Stop()
	var err error
	for err == nil && ctx.Err() == nil {
		select {
		case <-beat.C:
			g.heartbeat.beat()
		case <-sweep.C:
			g.sweep()
		case err = <-failed:
		case <-ctx.Done():
		}
	}
	return errors.Join(err, g.shutDown(server))
}

func (g *Gateway) shutDown(server *http.Server) error {
	wait := func(limit time.Duration) error {
		ctx, cancel := context.WithTimeout(context.Background(), limit)
		defer cancel()
		return server.Shutdown(ctx)
	}
	close(g.closing)
	if wait(g.config.Grace) != nil {
		g.config.Notify(fmt.Sprintf("calls still open after %v are answered with an error", g.config.Grace))
	}
	g.mu.Lock()
	g.stopped = true
	for l := range g.running {
		l.stop()
	}
	g.mu.Unlock()
	g.work.Wait()
	if wait(time.Second) != nil { // for those errors to be written
		server.Close()
	}

	g.mu.Lock()
	defer g.mu.Unlock()
	err := g.heartbeat.stop()
	for _, t := range g.tenants {
		err = errors.Join(err, t.sealLog("shutdown"))
	}
	return err
}

// sweep lets go of what has not been used for a while.
func (g *Gateway) sweep() {
	g.mu.Lock()
	defer g.mu.Unlock()
	for l := range g.running {
		if l.users == 0 && time.Since(l.used) > g.config.Idle {
			l.stop()
		}
	}
	for _, s := range g.sessions {
		if s.users == 0 && time.Since(s.used) > sessionIdle {
			g.endSession(s)
		}
	}
	var idle []*tenant
	for id, t := range g.tenants {
		if t.requests > 0 || time.Since(t.used) < g.config.Idle {
			continue
		}
		idle = append(idle, t)
		if len(t.sessions) == 0 && len(t.links) == 0 {
			delete(g.tenants, id)
		}
	}
	g.work.Go(func() { // each seal waits for the disk, which neither requests nor the heartbeat should
		for _, t := range idle {
			if err := t.sealLog("idle"); err != nil {
				g.config.Notify(err.Error())
			}
		}
	})
}
