// Package egress lets a sandboxed process reach granted hosts and nothing else,
// with no proxy setting.
//
// The sandbox's network namespace has only a loopback device, on which every
// address is local. A [Gate] holds sockets of that namespace from outside:
//
//   - a stub resolver, which gives each granted name a stand-in address and
//     knows no other name;
//   - listeners on the granted ports. A connection's local address tells which
//     host was meant; the gate dials that host and relays the bytes;
//   - raw sockets that see the kernel refuse any other port, and UDP, for the record.
//
// Nothing depends on the gate to say no: without it there is no way out at all.
package egress

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/netip"
	"slices"
	"sync"
	"time"
)

// Config describes a gate.
type Config struct {
	Hosts   []Grant
	Publish []uint16 // ports of the sandbox that the host's loopback may reach
	Env     []string // the user's environment, for the proxy variables

	// Record receives the connections and refusals, one call at a time. Its
	// rate is capped: past the cap, events are added up and delivered later.
	Record func(Event)
	// Refused receives every refusal before the process can act on it. It may
	// be called concurrently, and must be quick.
	Refused func(Event)

	Resolver *net.Resolver // nil: the host's
}

// Gate is the way out of one sandbox. It is an [isolate.Network].
type Gate struct {
	config  Config
	rules   rules
	names   *names
	journal *journal
	proxy   func() proxyFunc

	ctx      context.Context // ends all connections
	cancel   context.CancelFunc
	draining context.Context // the process is gone: finish what it sent
	drain    context.CancelFunc
	slots    chan struct{} // one for each open connection
	lookups  chan struct{} // one for each query that the host's resolver has
	workers  sync.WaitGroup

	lastLookup lookup // of the resolver goroutine
	published  []*net.TCPListener
	watchers   []*watcher
	sockets    []io.Closer // closed last
}

// These keep a process from using up the descriptors of the gate's own.
const maxConnections, maxLookups = 1024, 16

// New returns a gate, which already holds the published ports on the host.
func New(config Config) (*Gate, error) {
	ports := map[uint16]bool{}
	for _, grant := range config.Hosts {
		if ports[grant.Port] = true; len(ports) > maxPorts {
			return nil, fmt.Errorf("the host grants name more than %d different ports", maxPorts)
		}
	}
	g := &Gate{
		config:  config,
		rules:   config.Hosts,
		names:   newNames(config.Hosts),
		journal: newJournal(config.Record),
		proxy:   sync.OnceValue(func() proxyFunc { return proxyFrom(config.Env) }),
		slots:   make(chan struct{}, maxConnections),
		lookups: make(chan struct{}, maxLookups),
	}
	g.ctx, g.cancel = context.WithCancel(context.Background())
	g.draining, g.drain = context.WithCancel(g.ctx)
	for _, port := range slices.Compact(slices.Sorted(slices.Values(config.Publish))) {
		if err := g.hold(port); err != nil {
			g.Close()
			return nil, fmt.Errorf("cannot publish port %d: %w", port, err)
		}
	}
	return g, nil
}

// Sync returns once Refused has been told of all that the process was refused so far.
func (g *Gate) Sync() {
	for _, watcher := range g.watchers {
		watcher.drain()
	}
}

// Close is for when the process has ended. It gives what that sent last a
// moment to get out, ends every connection and delivers the remaining events.
func (g *Gate) Close() {
	const grace = 2 * time.Second
	g.Sync()
	g.drain()
	deadline := time.AfterFunc(grace, g.cancel)
	g.workers.Wait()
	deadline.Stop()
	g.cancel()
	for _, socket := range g.sockets {
		socket.Close()
	}
	g.journal.flush()
}

// accept hands each connection to handle until the gate closes, and then those
// that were waiting: a short program may exit before its connection is taken.
func (g *Gate) accept(listener *net.TCPListener, handle func(*net.TCPConn)) {
	next := func() error {
		conn, err := listener.AcceptTCP()
		if err != nil {
			return err
		}
		select {
		case g.slots <- struct{}{}:
			g.workers.Go(func() {
				handle(conn)
				<-g.slots
			})
		default:
			g.refuse(g.destination(localAddr(conn)).refusal(RuleLimit, fmt.Sprintf("%d connections are open already", maxConnections)))
			reset(conn)
		}
		return nil
	}
	woken := make(chan struct{})
	context.AfterFunc(g.draining, func() {
		_ = listener.SetDeadline(time.Now())
		close(woken)
	})
	g.workers.Go(func() {
		for g.draining.Err() == nil {
			if err := next(); err != nil && g.draining.Err() == nil {
				time.Sleep(10 * time.Millisecond) // out of descriptors or memory
			}
		}
		<-woken
		_ = listener.SetDeadline(time.Now().Add(time.Second))
		for g.ctx.Err() == nil && readable(listener) && next() == nil {
			continue
		}
	})
}

// connect carries one connection from the sandbox.
func (g *Gate) connect(inside *net.TCPConn) {
	to := g.destination(localAddr(inside))
	if refused := g.rules.check(to); refused != nil {
		g.refuse(refused)
		reset(inside)
		return
	}
	outside, err := g.dial(to)
	if err != nil {
		if refused, ok := errors.AsType[*refusal](err); ok {
			g.refuse(refused)
		} else {
			g.journal.add(Event{Kind: Failed, Host: to.host(), Port: to.port, Detail: err.Error()})
		}
		reset(inside)
		return
	}
	g.relay(inside, outside, Event{Kind: Connected, Host: to.host(), Port: to.port}, func() (int64, error) {
		sent, err := screen(outside, inside, to.port, func(name string) *refusal { return g.rules.checkTLS(to, name) })
		if errors.Is(err, errNoHello) {
			err = to.refusal(RuleTLS, err.Error())
		}
		if refused, ok := errors.AsType[*refusal](err); ok {
			g.refuse(refused)
		}
		return sent, err
	})
}

// destination tells which host the process meant by a local address.
func (g *Gate) destination(local netip.AddrPort) destination {
	if name, ok := g.names.nameOf(local.Addr()); ok {
		return destination{name: name, port: local.Port()}
	}
	return destination{addr: local.Addr(), port: local.Port()}
}

func (g *Gate) refuse(r *refusal) {
	if g.config.Refused != nil {
		g.config.Refused(r.Event)
	}
	g.journal.add(r.Event)
}

func localAddr(conn *net.TCPConn) netip.AddrPort {
	local := conn.LocalAddr().(*net.TCPAddr).AddrPort()
	return netip.AddrPortFrom(local.Addr().Unmap().WithZone(""), local.Port())
}
