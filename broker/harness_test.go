package broker

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	"postern/audit"
	"postern/broker/wire"
	"postern/internal/state"
	"postern/policy"
	"postern/policy/gate"
	"postern/policy/lock"
	"postern/policy/secrets"
)

// patience only bounds a failing test; a passing one never waits it out.
const patience = 30 * time.Second

// peer is the test's end of one side of a session.
type peer struct {
	t     *testing.T
	in    *os.File
	lines *bufio.Reader
	out   *os.File
}

// newPeer also returns the broker's ends.
func newPeer(t *testing.T) (p *peer, from, to *os.File) {
	from, out, err := os.Pipe()
	must(t, err)
	in, to, err := os.Pipe()
	must(t, err)
	t.Cleanup(func() {
		for _, file := range []*os.File{from, out, in, to} {
			file.Close()
		}
	})
	return &peer{t, in, bufio.NewReader(in), out}, from, to
}

func (p *peer) send(frames ...string) {
	p.t.Helper()
	must(p.t, p.out.SetWriteDeadline(time.Now().Add(patience)))
	_, err := io.WriteString(p.out, strings.Join(frames, "\n")+"\n")
	must(p.t, err)
}

// next returns the next frame, without its line feed.
func (p *peer) next() string {
	p.t.Helper()
	must(p.t, p.in.SetReadDeadline(time.Now().Add(patience)))
	line, err := p.lines.ReadString('\n')
	must(p.t, err)
	return strings.TrimSuffix(line, "\n")
}

func (p *peer) gets(frame string) {
	p.t.Helper()
	if got := p.next(); got != frame {
		p.t.Fatalf("got  %.500q\nwant %.500q", got, frame)
	}
}

// getsWith returns the next frame, which must hold each of parts.
func (p *peer) getsWith(parts ...string) string {
	p.t.Helper()
	got := p.next()
	for _, part := range parts {
		if !strings.Contains(got, part) {
			p.t.Fatalf("%.500s\nlacks %s", got, part)
		}
	}
	return got
}

type fakeUpstream struct {
	io.Reader
	io.WriteCloser
	stop func() error
}

func (u fakeUpstream) CloseWrite() error { return u.Close() }
func (u fakeUpstream) Stop() error       { return u.stop() }

// rig is a running session with the real policy, lock and log.
type rig struct {
	t              *testing.T
	client, server *peer
	config         Config
	failure        error // what Stop reports
	interrupt      context.CancelFunc
	done           chan error
	stderr         lockedBuffer
	pings          int
}

type setup struct {
	flags  policy.Flags
	policy string
	home   state.Dir
	adjust func(*Config)
}

func allow(globs ...string) setup { return setup{flags: policy.Flags{AllowTools: globs}} }

func start(t *testing.T, s setup) *rig {
	t.Helper()
	if s.home == "" {
		s.home = state.Dir(t.TempDir())
	}
	if s.policy != "" {
		must(t, os.WriteFile(s.home.Policy(), []byte(s.policy), 0o600))
	}
	live, err := policy.Open(policy.Sources{State: s.home, Flags: s.flags})
	must(t, err)
	locks, err := lock.At(s.home, "")
	must(t, err)
	guard := locks.Guard("test", lock.Options{})
	log, err := audit.Create(s.home.Receipts(), audit.NewKey([32]byte{}), audit.Header{Kind: "serve"})
	must(t, err)

	r := &rig{t: t, done: make(chan error, 1)}
	scanner := secrets.New(nil)
	r.config = Config{
		Server: "test", Gate: gate.New(gate.Config{State: s.home, Policy: live}), Lock: guard,
		Secrets: scanner, Log: log, Grace: patience,
		Notify: func(text string) { fmt.Fprintln(&r.stderr, text) },
		Stray:  NewOutput(&r.stderr, "test", scanner).Stray,
	}
	if s.adjust != nil {
		s.adjust(&r.config)
	}
	var fromClient, toClient, fromServer, toServer *os.File
	r.client, fromClient, toClient = newPeer(t)
	r.server, fromServer, toServer = newPeer(t)
	upstream := fakeUpstream{fromServer, toServer, func() error {
		r.server.out.Close()
		return r.failure
	}}
	var ctx context.Context
	ctx, r.interrupt = context.WithCancel(context.Background())
	stopped := spawn(func() { r.done <- Run(ctx, r.config, fromClient, toClient, upstream) })
	t.Cleanup(func() {
		r.interrupt()
		<-stopped
		must(t, guard.Close())
		_, _ = log.Seal("test")
	})
	return r
}

// listed starts a session in which the client has listed these tools.
func listed(t *testing.T, s setup, names ...string) *rig {
	t.Helper()
	r := start(t, s)
	r.passes(request(`"list"`, "tools/list", `{}`))
	r.server.send(result(`"list"`, toolList(names...)))
	r.client.next()
	r.recorded("→ ok")
	return r
}

// passes checks that a client's frame reaches the server as it was sent.
func (r *rig) passes(frame string) {
	r.t.Helper()
	r.client.send(frame)
	r.server.gets(frame)
}

// returns is the same for a server's frame.
func (r *rig) returns(frame string) {
	r.t.Helper()
	r.server.send(frame)
	r.client.gets(frame)
}

// quiet checks that nothing else has reached either side, and that the session goes on.
func (r *rig) quiet() {
	r.t.Helper()
	r.pings++
	id := fmt.Sprintf(`"quiet %d"`, r.pings)
	r.passes(request(id, "ping", `{}`))
	r.returns(result(id, `{}`))
}

// answerListing plays the server for a listing of Postern's own.
func (r *rig) answerListing(page string) (asked string) {
	r.t.Helper()
	asked = r.server.getsWith(`"method":"tools/list"`)
	r.server.send(result(idOf(asked), page))
	return asked
}

func (r *rig) wait() error {
	r.t.Helper()
	select {
	case err := <-r.done:
		return err
	case <-time.After(patience):
		r.t.Fatal("the session did not end")
		return nil
	}
}

// records returns the log so far in brief, such as "tools/call echo allow" for
// a decision and "→ ok" for an outcome.
func (r *rig) records() []string {
	r.t.Helper()
	_ = r.config.Log.Commit()
	data, err := os.ReadFile(r.config.Log.Path())
	must(r.t, err)
	var records []string
	for line := range bytes.Lines(data) {
		var record struct{ Type, Method, Tool, Verdict, Status string }
		must(r.t, json.Unmarshal(line, &record))
		switch record.Type {
		case audit.TypeDecision:
			records = append(records, strings.Join(strings.Fields(record.Method+" "+record.Tool+" "+record.Verdict), " "))
		case audit.TypeOutcome:
			records = append(records, "→ "+record.Status)
		}
	}
	return records
}

// recorded waits until the log has these records, in this order among others.
// An outcome is recorded just after its reply is passed on.
func (r *rig) recorded(want ...string) {
	r.t.Helper()
	for deadline := time.Now().Add(patience); ; time.Sleep(time.Millisecond) {
		got, rest := r.records(), want
		for _, record := range got {
			if len(rest) > 0 && record == rest[0] {
				rest = rest[1:]
			}
		}
		if len(rest) == 0 {
			return
		}
		if time.Now().After(deadline) {
			r.t.Fatalf("the log %q lacks, in order, %q", got, want)
		}
	}
}

func request(id, method, params string) string {
	return `{"jsonrpc":"2.0","id":` + id + `,"method":"` + method + `","params":` + params + `}`
}

func notice(method, params string) string {
	return `{"jsonrpc":"2.0","method":"` + method + `","params":` + params + `}`
}

func toolCall(id, name, arguments string) string {
	return request(id, "tools/call", `{"name":"`+name+`","arguments":`+arguments+`}`)
}

// statelessCall takes more members of params, each with a comma in front.
func statelessCall(id, name, more string) string {
	return request(id, "tools/call", `{"name":"`+name+`","arguments":{},"_meta":{"`+wire.MetaVersion+`":"2026-07-28","`+
		wire.MetaCapabilities+`":{"elicitation":{}}}`+more+`}`)
}

func result(id, value string) string {
	return `{"jsonrpc":"2.0","id":` + id + `,"result":` + value + `}`
}

func toolList(names ...string) string {
	definitions := make([]string, len(names))
	for i, name := range names {
		definitions[i] = `{"name":"` + name + `","inputSchema":{"type":"object"}}`
	}
	return `{"tools":[` + strings.Join(definitions, ",") + `]}`
}

func idOf(frame string) string { return string(wire.Get([]byte(frame), "id")) }

type lockedBuffer struct {
	mu  sync.Mutex
	buf bytes.Buffer
}

func (b *lockedBuffer) Write(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.buf.Write(p)
}

func (b *lockedBuffer) String() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.buf.String()
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
