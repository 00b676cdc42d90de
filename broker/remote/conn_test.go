package remote

import (
	"bufio"
	"crypto/tls"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"golang.org/x/net/http2"

	"postern/broker/wire"
	"postern/internal/state"
)

const (
	initialize  = `{"jsonrpc":"2.0","id":"init","method":"initialize","params":{"protocolVersion":"2025-11-25","capabilities":{},"clientInfo":{"name":"test","version":"1"}}}`
	initialized = `{"jsonrpc":"2.0","method":"notifications/initialized"}`
	modernMeta  = `"_meta":{"io.modelcontextprotocol/protocolVersion":"2026-07-28","io.modelcontextprotocol/clientCapabilities":{}}`
)

func toolCall(id int) string {
	return fmt.Sprintf(`{"jsonrpc":"2.0","id":%d,"method":"tools/call","params":{"name":"echo","arguments":{"message":"hi"}}}`, id)
}

// peer is the client's end of a Conn.
type peer struct {
	*Conn
	t     *testing.T
	lines *bufio.Reader
}

func dial(t *testing.T, config Config) *peer {
	t.Helper()
	conn, err := Dial(config)
	if err != nil {
		t.Fatal(err)
	}
	watchdog := time.AfterFunc(25*time.Second, func() { _ = conn.Stop() })
	t.Cleanup(func() { watchdog.Stop(); conn.Close() })
	return &peer{conn, t, bufio.NewReader(conn)}
}

func (p *peer) say(frames ...string) {
	p.t.Helper()
	if _, err := io.WriteString(p, strings.Join(frames, "\n")+"\n"); err != nil {
		p.t.Fatal(err)
	}
}

// expect reads a frame that holds all of the given texts.
func (p *peer) expect(texts ...string) string {
	p.t.Helper()
	line, err := p.lines.ReadString('\n')
	if _, invalid := wire.Parse([]byte(line)); err != nil || invalid != nil {
		p.t.Fatalf("read %q, %v, %v; want %q", line, err, invalid, texts)
	}
	for _, text := range texts {
		if !strings.Contains(line, text) {
			p.t.Fatalf("read %q; want %q", line, text)
		}
	}
	return line
}

func (p *peer) expectEnd() {
	p.t.Helper()
	_ = p.CloseWrite()
	if rest, _ := io.ReadAll(p.lines); len(rest) > 0 {
		p.t.Fatalf("left over: %s", rest)
	}
}

// fake is a Streamable HTTP server with sessions, whose tools/call and GET a test supplies.
type fake struct {
	*httptest.Server
	call     func(w http.ResponseWriter, r *http.Request, m wire.Message)
	get      http.HandlerFunc
	session  atomic.Int32 // the valid one
	calls    atomic.Int32
	deleted  atomic.Bool
	greeted  atomic.Bool
	notified chan wire.Message
}

func newFake(t *testing.T, call func(http.ResponseWriter, *http.Request, wire.Message)) *fake {
	f := &fake{call: call, notified: make(chan wire.Message, 16)}
	f.Server = httptest.NewServer(f)
	t.Cleanup(func() { f.CloseClientConnections(); f.Close() })
	return f
}

func (f *fake) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body)
	m, _ := wire.Parse(body)
	switch {
	case m.Method == "initialize":
		f.greeted.Store(false)
		w.Header().Set("Mcp-Session-Id", fmt.Sprint(f.session.Add(1)))
		answer(w, m, `{"protocolVersion":"2025-06-18"}`)
	case r.Header.Get("Mcp-Session-Id") != fmt.Sprint(f.session.Load()):
		w.WriteHeader(http.StatusNotFound)
	case r.Header.Get("Mcp-Protocol-Version") != "2025-06-18":
		http.Error(w, "not the version that was agreed", http.StatusBadRequest)
	case r.Method == http.MethodDelete:
		f.deleted.Store(true)
	case r.Method == http.MethodGet && f.get != nil:
		f.get(w, r)
	case r.Method == http.MethodGet:
		w.WriteHeader(http.StatusMethodNotAllowed)
	case m.Method == "notifications/initialized":
		f.greeted.Store(true)
		w.WriteHeader(http.StatusAccepted)
	case !f.greeted.Load():
		http.Error(w, "the handshake is not over", http.StatusBadRequest)
	case m.Kind != wire.Request:
		f.notified <- m
		w.WriteHeader(http.StatusAccepted)
	default:
		f.calls.Add(1)
		f.call(w, r, m)
	}
}

func (f *fake) open(t *testing.T, config Config) *peer {
	config.URL = f.URL + "/mcp?key=hunter2"
	p := dial(t, config)
	p.say(initialize, initialized)
	p.expect(`"id":"init","result"`)
	return p
}

func answer(w http.ResponseWriter, m wire.Message, result string) {
	w.Header().Set("Content-Type", "application/json")
	_, _ = w.Write(wire.NewResult(m.ID, []byte(result)))
}

func echo(w http.ResponseWriter, _ *http.Request, m wire.Message) { answer(w, m, string(m.Params)) }

func stream(w http.ResponseWriter, text string) {
	w.Header().Set("Content-Type", "text/event-stream; charset=utf-8")
	_, _ = io.WriteString(w, text)
	w.(http.Flusher).Flush()
}

func TestMessagesAheadOfAJSONReplyArriveAsTheyCome(t *testing.T) {
	seen := make(chan struct{})
	f := newFake(t, func(w http.ResponseWriter, r *http.Request, _ wire.Message) {
		w.Header().Set("Content-Type", "application/json")
		_, _ = io.WriteString(w, `{"jsonrpc":"2.0","method":"notifications/progress"}`+"\n")
		w.(http.Flusher).Flush()
		select {
		case <-seen:
			_, _ = io.WriteString(w, "{\n"+`"jsonrpc":"2.0","id":1,"result":{}}`)
		case <-r.Context().Done():
		}
	})
	p := f.open(t, Config{})
	p.say(toolCall(1))
	p.expect("notifications/progress")
	close(seen)
	p.expect(`"id":1,"result"`)
	p.expectEnd()
}

func TestPipelinedSessionRelaysBytes(t *testing.T) {
	f := newFake(t, echo)
	p := dial(t, Config{URL: f.URL})
	const params = `{ "name":"echo", "unknown":1.0e2, "text":"\ud800\u00e9" }`
	p.say(initialize, initialized, `{"jsonrpc":"2.0","id":1,"method":"tools/call","params":`+params+`}`)
	_ = p.CloseWrite()
	p.expect(`"init"`)
	p.expect(`"result":` + params)
	p.expectEnd()
	if _ = p.Close(); !f.deleted.Load() {
		t.Error("the session was not ended")
	}
}

func TestCallsRunTogether(t *testing.T) {
	const calls = 50
	var arrived sync.WaitGroup
	arrived.Add(calls)
	p := newFake(t, func(w http.ResponseWriter, r *http.Request, m wire.Message) {
		arrived.Done()
		arrived.Wait()
		echo(w, r, m)
	}).open(t, Config{})
	for id := range calls {
		p.say(toolCall(id))
	}
	for range calls {
		p.expect(`"result"`)
	}
	p.expectEnd()
}

func TestEveryFailureIsOneErrorAndNoSecondCall(t *testing.T) {
	elsewhere := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("a redirect was followed") }))
	defer elsewhere.Close()
	write := func(text string) http.HandlerFunc {
		return func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, text) }
	}
	for want, handler := range map[string]http.HandlerFunc{
		"follows no redirect": func(w http.ResponseWriter, r *http.Request) {
			http.Redirect(w, r, elsewhere.URL+"?key=hunter2", http.StatusTemporaryRedirect)
		},
		"may have run":        func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) },
		"503 Service":         func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusServiceUnavailable) },
		"202 Accepted":        func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusAccepted) },
		"wants a login":       func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusUnauthorized) },
		"ended before":        func(w http.ResponseWriter, _ *http.Request) { stream(w, ": hello\n\n") },
		"no answer for 300ms": func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() },
		"text/html":           write("<html>Sign in</html>"),
		"repeats a key":       write(`{"jsonrpc":"2.0","id":1,"result":{},"result":{}}`),
		"data after":          write(`{"jsonrpc":"2.0","id":1,"result":{}}` + "\n" + `{"jsonrpc":"2.0","method":"smuggled"}`),
		`"code":-32700`:       write(`{"jsonrpc":"2.0","id":null,"error":{"code":-32700,"message":"what?"}}`),
		"is not an MCP": func(w http.ResponseWriter, r *http.Request) {
			stream(w, "data: {\"id\":1,\"result\":{}}\n\n")
			<-r.Context().Done()
		},
	} {
		t.Run(want, func(t *testing.T) {
			f := newFake(t, func(w http.ResponseWriter, r *http.Request, _ wire.Message) { handler(w, r) })
			config := Config{State: state.Dir(t.TempDir())}
			if strings.HasPrefix(want, "no answer") {
				config.Timeout = 300 * time.Millisecond
			}
			p := f.open(t, config)
			p.say(toolCall(1))
			if line := p.expect(`"id":1,"error"`, want); strings.Contains(line, "hunter2") {
				t.Errorf("the error shows the URL's key: %s", line)
			}
			if p.expectEnd(); f.calls.Load() != 1 {
				t.Errorf("the call was sent %d times", f.calls.Load())
			}
		})
	}
}

func TestOutageIsAnErrorAndTheSessionGoesOn(t *testing.T) {
	f := newFake(t, echo)
	address := f.Listener.Addr().String()
	f.Close()
	p := dial(t, Config{URL: f.URL})
	p.say(initialize)
	p.expect(`"error"`, "refused")

	back := httptest.NewUnstartedServer(f)
	back.Listener.Close()
	var err error
	if back.Listener, err = net.Listen("tcp", address); err != nil {
		t.Fatal(err)
	}
	back.Start()
	defer back.Close()
	p.say(toolCall(1))
	p.expect("list_changed")
	p.expect(`"id":1,"result"`)
}

func TestEndedSessionIsOpenedAgainOnce(t *testing.T) {
	f := newFake(t, echo)
	p := f.open(t, Config{})
	p.say(toolCall(0))
	p.expect(`"result"`)
	f.session.Add(1)
	p.say(toolCall(1), toolCall(2), toolCall(3))
	p.expect("notifications/tools/list_changed")
	for range 3 {
		p.expect(`"result"`)
	}
	if p.expectEnd(); f.session.Load() != 3 || f.calls.Load() != 4 {
		t.Errorf("%d sessions, %d calls", f.session.Load(), f.calls.Load())
	}
}

func TestDroppedStreamResumes(t *testing.T) {
	f := newFake(t, func(w http.ResponseWriter, _ *http.Request, _ wire.Message) {
		stream(w, "id: a\nretry: 10\ndata:\n\nid: b\ndata: {\"jsonrpc\":\"2.0\",\ndata: \"method\":\"notifications/progress\"}\n\nid: c\ndata: {\"json")
		panic(http.ErrAbortHandler)
	})
	var resumes atomic.Int32
	f.get = func(w http.ResponseWriter, r *http.Request) {
		switch {
		case r.Header.Get("Last-Event-ID") != "b":
			w.WriteHeader(http.StatusMethodNotAllowed)
		case resumes.Add(1) == 1:
			w.WriteHeader(http.StatusBadGateway)
		default:
			stream(w, "id: c\r\ndata: {\"jsonrpc\":\"2.0\",\"id\":1,\"result\":{}}\r\n\r\n")
			<-r.Context().Done()
		}
	}
	p := f.open(t, Config{})
	p.say(toolCall(1))
	p.expect("notifications/progress")
	p.expect(`"id":1,"result"`)
	if p.expectEnd(); f.calls.Load() != 1 {
		t.Errorf("the call was sent %d times", f.calls.Load())
	}
}

func TestServerAsksAndClientCancels(t *testing.T) {
	abandoned := make(chan struct{})
	f := newFake(t, func(w http.ResponseWriter, r *http.Request, _ wire.Message) {
		stream(w, "data: {\"jsonrpc\":\"2.0\",\"id\":1,\"method\":\"roots/list\"}\n\n")
		<-r.Context().Done()
		close(abandoned)
	})
	p := f.open(t, Config{})
	p.say(toolCall(1))
	p.expect("roots/list")
	for _, frame := range []string{
		`{"jsonrpc":"2.0","id":1,"result":{"roots":[]}}`, `{"jsonrpc":"2.0","method":"notifications/cancelled","params":{"requestId":1}}`,
	} {
		if p.say(frame); string((<-f.notified).Frame) != frame {
			t.Errorf("the server did not get %s", frame)
		}
	}
	<-abandoned
	p.expectEnd()
}

func TestPushStreamReconnects(t *testing.T) {
	f := newFake(t, echo)
	f.get = func(w http.ResponseWriter, r *http.Request) {
		id := r.Header.Get("Last-Event-ID") + "x"
		stream(w, fmt.Sprintf("id: %s\ndata: [{\"jsonrpc\":\"2.0\",\"method\":%q}]\n\n", id, id))
	}
	p := f.open(t, Config{})
	p.expect(`"x"`)
	p.expect(`"xx"`)
}

// net/http would repeat this POST by itself, were it able to rewind the body.
func TestHTTP2ResetIsNotRetried(t *testing.T) {
	var calls atomic.Int32
	server := httptest.NewUnstartedServer(nil)
	server.EnableHTTP2 = true
	server.Config.TLSNextProto = map[string]func(*http.Server, *tls.Conn, http.Handler){"h2": func(_ *http.Server, conn *tls.Conn, _ http.Handler) {
		_, _ = io.CopyN(io.Discard, conn, int64(len(http2.ClientPreface)))
		framer := http2.NewFramer(conn, conn)
		for err := framer.WriteSettings(); err == nil; {
			var frame http2.Frame
			if frame, err = framer.ReadFrame(); err == nil && frame.Header().Type == http2.FrameData && frame.Header().Length > 0 {
				calls.Add(1)
				err = framer.WriteRSTStream(frame.Header().StreamID, http2.ErrCodeProtocol)
			}
		}
	}}
	server.StartTLS()
	defer server.Close()
	p := dial(t, Config{URL: server.URL})
	p.client.Transport.(*http.Transport).TLSClientConfig = server.Client().Transport.(*http.Transport).TLSClientConfig
	p.say(toolCall(1))
	if p.expect("may have run"); calls.Load() != 1 {
		t.Errorf("the call was sent %d times", calls.Load())
	}
}

func TestDialRefusesWhatWouldLeak(t *testing.T) {
	for _, config := range []Config{
		{URL: "http://mcp.example/hunter2"}, {URL: "http://127.0.0.1.example/"}, {URL: "http://localhost@mcp.example/"},
		{URL: "ftp://localhost/"}, {URL: "mcp.example/?hunter2"}, {URL: "https://mcp.example/%hunter2"},
		{URL: "https://mcp.example", Headers: []string{"Bearer hunter2"}},
		{URL: "https://mcp.example", Headers: []string{"K: hunter2\r\nHost: other"}},
	} {
		if _, err := Dial(config); err == nil || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%v: %v", config, err)
		}
	}
}

// Only an answer that denies the session proves that a call did not run.
func TestOnlyAnUnknownSessionRepeatsACall(t *testing.T) {
	rpc := func(id, message string) string {
		return fmt.Sprintf(`{"jsonrpc":"2.0","id":%s,"error":{"code":-32000,"message":%q}}`, id, message)
	}
	for _, c := range []struct {
		status int
		body   string
		calls  int32
	}{
		{404, "", 2},
		{404, rpc("null", "Not Found"), 2},
		{404, rpc(`"server-error"`, "Session not found"), 2},
		{400, rpc("1", "Bad Request: No valid session ID provided"), 2},
		{400, "Invalid session ID\n", 2},
		{404, rpc("1", "saved, but there is no such page"), 1},
		{400, rpc("1", "invalid session id"), 1},
		{400, "clicked, then the browser lost its session id", 1},
	} {
		f := newFake(t, func(w http.ResponseWriter, _ *http.Request, _ wire.Message) {
			w.WriteHeader(c.status)
			_, _ = io.WriteString(w, c.body)
		})
		p := f.open(t, Config{})
		p.say(toolCall(1))
		if strings.Contains(p.expect(), "list_changed") {
			p.expect(`"id":1,"error"`)
		}
		if f.calls.Load() != c.calls {
			t.Errorf("%d %s: the call was sent %d times", c.status, c.body, f.calls.Load())
		}
	}
}

// A refusal's words go to stderr too, and are cut short, which would hide a secret from a later scan.
func TestRefusalShowsNoCredential(t *testing.T) {
	for _, format := range []string{
		"bad %s at %s", strings.Repeat(".", 184) + " %s %s", `{"error":{"code":1,"message":"bad %s at %s"}}`,
	} {
		p := newFake(t, func(w http.ResponseWriter, r *http.Request, _ wire.Message) {
			http.Error(w, fmt.Sprintf(format, r.Header.Get("Authorization"), r.URL), http.StatusForbidden)
		}).open(t, Config{Headers: []string{"Authorization: Bearer hunter2-and-more"}})
		if p.say(toolCall(1)); strings.Contains(p.expect(`"error"`), "hunter2") {
			t.Errorf("%s: the error shows a credential", format)
		}
	}
}
