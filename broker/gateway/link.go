package gateway

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"strconv"
	"sync"
	"time"

	"postern/broker/launch"
	"postern/broker/mirror"
	"postern/broker/wire"
)

// link is one brokered server, with the gateway as its client.
type link struct {
	gateway *Gateway
	tenant  *tenant
	key     linkKey
	name    string // sets its requests' ids apart from other links'
	probes  bool   // tries server/discover first
	started time.Time
	cancel  context.CancelFunc
	done    chan struct{}
	inbox   inbox

	ready     chan struct{} // closed once the next three are set
	failure   error
	opening   []byte // the result of initialize or server/discover
	stateless bool

	users int // guarded by the gateway's lock, like used
	used  time.Time

	mu        sync.Mutex
	exchanges map[wire.Key]*exchange
	sent      uint64
	params    map[string][]mirror.Param // by tool; nil until the tools are listed
	listed    time.Time
}

// exchange is one request on a link. It travels under a number of the link's,
// as do its progress reports, since callers choose their ids freely.
type exchange struct {
	link     *link
	number   []byte
	caller   *caller // nil for the gateway's own
	id       []byte  // the caller's
	progress []byte  // the caller's token
	events   *stream // nil in a batch
	reply    chan *wire.Message
}

const (
	startTimeout = 5 * time.Minute // a package may have to be fetched
	probeTimeout = 5 * time.Second // an older server may ignore server/discover
)

func newLink(g *Gateway, t *tenant, key linkKey, cancel context.CancelFunc) *link {
	l := &link{
		gateway: g, tenant: t, key: key, name: rand.Text()[:10], started: time.Now(), cancel: cancel,
		probes: key.stateless && !t.noProbe[key.server],
		done:   make(chan struct{}), ready: make(chan struct{}), exchanges: map[wire.Key]*exchange{},
	}
	l.inbox.arrived.L = &l.inbox.mu
	return l
}

// run lasts as long as the server.
func (l *link) run(ctx context.Context, config launch.Config) error {
	// Callers learn only that it failed: the cause may name the operator's files.
	unavailable := fmt.Errorf("the server %s did not start; the gateway's operator can see why", l.key.server)
	server, err := launch.Start(ctx, config)
	if err != nil {
		l.failure, l.probes = unavailable, false
		l.fail()
		close(l.ready)
		return err
	}
	server.Log.RollOver(rollOverAt)
	var openErr error
	go func() {
		defer close(l.ready)
		if openErr = l.open(ctx); openErr != nil {
			l.failure = unavailable
			l.fail()
		} else if time.Since(l.started) > listWait { // a listing may have left it out
			l.broadcast(wire.NewRequest(nil, wire.MethodListChanged, nil), nil)
		}
	}()
	stopReading := context.AfterFunc(ctx, l.inbox.close)
	defer stopReading()
	err = server.Broker(ctx, &l.inbox, l)
	l.abandonAll()
	<-l.ready
	return errors.Join(err, openErr, server.Close("stopped"))
}

// open starts the conversation, in the callers' kind of protocol if the server
// speaks that.
func (l *link) open(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, startTimeout)
	defer cancel()
	if l.probes {
		probe, cancel := context.WithTimeout(ctx, probeTimeout)
		defer cancel()
		if l.discover(probe) == nil {
			return nil
		}
	}
	err := l.initialize(ctx)
	if err != nil && l.discover(ctx) == nil {
		return nil
	}
	return err
}

func (l *link) discover(ctx context.Context) error {
	reply, err := l.ask(ctx, wire.MethodDiscover, wire.Object(wire.Member("_meta", statelessMeta(nil))))
	if err == nil && wire.Get(reply.Result, "supportedVersions") == nil {
		err = errors.New("the server is not stateless")
	}
	if err == nil {
		l.opening, l.stateless = reply.Result, true
	}
	return err
}

// initialize declares no roots, since those differ from caller to caller.
func (l *link) initialize(ctx context.Context) error {
	reply, err := l.ask(ctx, wire.MethodInitialize, wire.Object(
		wire.Member("protocolVersion", wire.Quote(latestSessionVersion)),
		[]byte(`"capabilities":{"sampling":{},"elicitation":{}}`), wire.Member("clientInfo", identity())))
	if err != nil {
		return err
	}
	l.opening = reply.Result
	return l.inbox.push(wire.NewRequest(nil, "notifications/initialized", nil))
}

// ask makes a request of the gateway's own. A reply that is an error comes with one.
func (l *link) ask(ctx context.Context, method string, params []byte) (*wire.Message, error) {
	x := l.register(&exchange{})
	defer x.forget()
	if err := l.inbox.push(wire.NewRequest(x.number, method, params)); err != nil {
		return nil, err
	}
	select {
	case reply := <-x.reply:
		if reply.Error != nil {
			return reply, fmt.Errorf("%s failed: %.500s", method, wire.String(wire.Get(reply.Error, "message")))
		}
		return reply, nil
	case <-ctx.Done():
		x.cancel()
		return nil, fmt.Errorf("%s got no answer: %w", method, ctx.Err())
	}
}

func (l *link) register(x *exchange) *exchange {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.sent++
	x.link, x.number, x.reply = l, strconv.AppendUint(nil, l.sent, 10), make(chan *wire.Message, 1)
	l.exchanges[wire.KeyOf(x.number)] = x
	return x
}

func (x *exchange) forget() {
	x.link.mu.Lock()
	defer x.link.mu.Unlock()
	delete(x.link.exchanges, wire.KeyOf(x.number))
}

// cancel tells the broker, which withdraws an ask or tells the server.
func (x *exchange) cancel() {
	// If this cannot be sent, the server is gone or about to be stopped.
	_ = x.link.inbox.push(wire.NewRequest(nil, wire.MethodCancelled, wire.Object(wire.Member("requestId", x.number))))
}

// Write takes the broker's frames. It never waits for a caller.
func (l *link) Write(frames []byte) (int, error) {
	for frame := range bytes.Lines(frames) {
		message, err := wire.Parse(bytes.Clone(frame))
		switch {
		case err != nil: // the broker's answer to a frame with no id
		case message.Kind == wire.Reply:
			l.answer(&message)
		case message.Kind == wire.Request:
			l.relayQuestion(&message)
		default:
			l.relayNotice(&message)
		}
	}
	return len(frames), nil
}

// answer ends an exchange. Replies count against their tenant, or callers that
// do not read could make the gateway hold any number of large ones.
func (l *link) answer(reply *wire.Message) {
	key := wire.KeyOf(reply.ID)
	l.mu.Lock()
	defer l.mu.Unlock()
	x := l.exchanges[key]
	if x == nil {
		return
	}
	delete(l.exchanges, key)
	if x.caller != nil && x.caller.hold(len(reply.Frame)) != nil {
		reply = x.failure("the call was made, but its reply was dropped: " + errOverBudget.Error())
	}
	x.reply <- reply
}

func (x *exchange) failure(reason string) *wire.Message {
	reply, _ := wire.Parse(wire.NewError(x.number, wire.CodeInternal, "Postern: "+reason))
	return &reply
}

// abandonAll answers the requests that the broker did not.
func (l *link) abandonAll() {
	l.inbox.close()
	l.mu.Lock()
	defer l.mu.Unlock()
	for key, x := range l.exchanges {
		delete(l.exchanges, key)
		x.reply <- x.failure("the server stopped before it answered")
	}
}
